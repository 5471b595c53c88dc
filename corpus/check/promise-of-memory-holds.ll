; It only writes through its argument, and keeps no copy of that.
; expect: proved

define void @src(ptr %p) {
  store i8 1, ptr %p
  ret void
}

define void @tgt(ptr writeonly captures(none) %p) norecurse nounwind willreturn memory(argmem: write) {
  store i8 1, ptr %p
  ret void
}
