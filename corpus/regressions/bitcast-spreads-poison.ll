; One poison byte must spoil one half, and not the three beside it.
target triple = "aarch64-unknown-linux-gnu"

define <8 x half> @f(i8 %byte, <16 x i8> %bytes, i8 %lane) {
  %changed = insertelement <16 x i8> %bytes, i8 %byte, i8 %lane
  %halves = bitcast <16 x i8> %changed to <8 x half>
  ret <8 x half> %halves
}
