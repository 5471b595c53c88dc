; Promises that hold, on definitions and declarations.
; kinds: module
define i32 @peek(ptr noundef readonly %p) nounwind memory(argmem: read) {
  %r = load i32, ptr %p, align 4
  ret i32 %r
}

define zeroext i8 @poll(ptr noundef %p, i8 noundef signext %a) nounwind {
  %before = load i8, ptr %p, align 1
  %answer = call zeroext i8 @query(i8 signext %a)
  call void @touch(ptr %p)
  %after = load i8, ptr %p, align 1
  %change = sub i8 %after, %before
  %r = add i8 %change, %answer
  ret i8 %r
}

declare zeroext i8 @query(i8 signext) nounwind willreturn
declare void @touch(ptr) nounwind willreturn
