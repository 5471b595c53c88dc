; Constructors of two priorities, and a destructor.
; kinds: module object
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 200, ptr @late, ptr null }, { i32, ptr, ptr } { i32 101, ptr @early, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @last, ptr null }]

define internal void @early() {
  call void @announce(i32 1)
  ret void
}

define internal void @late() {
  call void @announce(i32 2)
  ret void
}

define internal void @last() {
  call void @announce(i32 3)
  ret void
}

define i32 @twice(i32 noundef %a) {
  %r = shl i32 %a, 1
  ret i32 %r
}

declare void @announce(i32)
