; Each kind of clause, and each place at which a value may meet an unwinding edge.

@minor = external constant ptr
@major = external constant ptr
@other = external constant ptr
@cell = global i32 5

declare i32 @__gxx_personality_v0(...)
declare i32 @work(i32)
declare double @measure(double)
declare { i64, i64, i64 } @large(i32)
declare void @release(i32) nounwind
declare void @fail() noreturn

define i32 @by_type(i32 %x) personality ptr @__gxx_personality_v0 {
  %first = invoke i32 @work(i32 %x) to label %more unwind label %pad

more:
  %second = invoke i32 @work(i32 %first) to label %done unwind label %pad

pad:
  %seen = phi i32 [ 1, %0 ], [ %first, %more ]
  %landed = landingpad { ptr, i32 } catch ptr @minor catch ptr @major
  %selector = extractvalue { ptr, i32 } %landed, 1
  %major = call i32 @llvm.eh.typeid.for(ptr @major)
  %is_major = icmp eq i32 %selector, %major
  %fallback = select i1 %is_major, i32 %x, i32 %seen
  br label %done

done:
  %result = phi i32 [ %second, %more ], [ %fallback, %pad ]
  ret i32 %result
}

define double @cleans_up(i32 %x, double %y) sspreq personality ptr @__gxx_personality_v0 {
  %got = invoke double @measure(double %y) to label %done unwind label %pad

pad:
  %landed = landingpad { ptr, i32 } cleanup
  call void @release(i32 %x)
  resume { ptr, i32 } %landed

done:
  %sum = fadd double %got, %y
  ret double %sum
}

define double @catches_all(i32 %x, double %y) personality ptr @__gxx_personality_v0 {
  %got = invoke double @cleans_up(i32 %x, double %y) to label %done unwind label %pad

pad:
  %landed = landingpad { ptr, i32 } catch ptr null
  ret double %y

done:
  ret double %got
}

define i64 @filters(i32 %x) personality ptr @__gxx_personality_v0 {
  %got = invoke { i64, i64, i64 } @large(i32 %x) to label %done unwind label %pad

pad:
  %landed = landingpad { ptr, i32 } filter [2 x ptr] [ptr @major, ptr @other]
  %selector = extractvalue { ptr, i32 } %landed, 1
  %is_barred = icmp slt i32 %selector, 0
  %wide = zext i1 %is_barred to i64
  ret i64 %wide

done:
  %last = extractvalue { i64, i64, i64 } %got, 2
  ret i64 %last
}

define i32 @retries(i32 %limit) personality ptr @__gxx_personality_v0 {
  br label %turn

turn:
  %count = phi i32 [ 0, %0 ], [ %next, %pad ]
  %next = add i32 %count, 1
  store i32 %count, ptr @cell
  invoke void @fail() to label %never unwind label %pad

pad:
  %landed = landingpad { ptr, i32 } catch ptr null
  %few = and i32 %limit, 3
  %again = icmp ult i32 %next, %few
  br i1 %again, label %turn, label %done

never:
  unreachable

done:
  %stored = load i32, ptr @cell
  ret i32 %stored
}

define void @expression_in_aggregate(ptr %out) {
  store { i32, ptr } { i32 ptrtoint (ptr @cell to i32), ptr getelementptr (i8, ptr @cell, i32 2) }, ptr %out
  ret void
}

declare void @by_value(ptr byval([22 x i8]) align 4)

define i32 @copies_argument(ptr %record) personality ptr @__gxx_personality_v0 {
  invoke void @by_value(ptr byval([22 x i8]) align 4 %record) to label %done unwind label %pad

pad:
  %landed = landingpad { ptr, i32 } catch ptr @major
  ret i32 1

done:
  ret i32 0
}
