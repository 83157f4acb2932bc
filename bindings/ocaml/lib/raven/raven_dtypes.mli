(** Raven's dtypes. No tensor can have one of those after [Bool]. *)

type float16_elt = Nx.float16_elt
type float32_elt = Nx.float32_elt
type float64_elt = Nx.float64_elt
type int8_elt = Nx.int8_elt
type uint8_elt = Nx.uint8_elt
type int16_elt = Nx.int16_elt
type uint16_elt = Nx.uint16_elt
type int32_elt = Nx.int32_elt
type int64_elt = Nx.int64_elt
type int_elt = Nx.int_elt
type nativeint_elt = Nx.nativeint_elt
type complex32_elt = Nx.complex32_elt
type complex64_elt = Nx.complex64_elt
type bfloat16_elt = Nx.bfloat16_elt
type bool_elt = Nx.bool_elt
type int4_elt = Int4_elt
type uint4_elt = UInt4_elt
type float8_e4m3_elt = Float8_e4m3_elt
type float8_e5m2_elt = Float8_e5m2_elt
type complex16_elt = Complex16_elt
type qint8_elt = QInt8_elt
type quint8_elt = QUInt8_elt

type ('a, 'b) dtype =
  | Float16 : (float, float16_elt) dtype
  | Float32 : (float, float32_elt) dtype
  | Float64 : (float, float64_elt) dtype
  | Int8 : (int, int8_elt) dtype
  | UInt8 : (int, uint8_elt) dtype
  | Int16 : (int, int16_elt) dtype
  | UInt16 : (int, uint16_elt) dtype
  | Int32 : (int32, int32_elt) dtype
  | Int64 : (int64, int64_elt) dtype
  | Int : (int, int_elt) dtype
  | NativeInt : (nativeint, nativeint_elt) dtype
  | Complex32 : (Complex.t, complex32_elt) dtype
  | Complex64 : (Complex.t, complex64_elt) dtype
  | BFloat16 : (float, bfloat16_elt) dtype
  | Bool : (bool, bool_elt) dtype
  | Int4 : (int, int4_elt) dtype
  | UInt4 : (int, uint4_elt) dtype
  | Float8_e4m3 : (float, float8_e4m3_elt) dtype
  | Float8_e5m2 : (float, float8_e5m2_elt) dtype
  | Complex16 : (Complex.t, complex16_elt) dtype
  | QInt8 : (int, qint8_elt) dtype
  | QUInt8 : (int, quint8_elt) dtype

val float16 : (float, float16_elt) dtype
val float32 : (float, float32_elt) dtype
val float64 : (float, float64_elt) dtype
val int8 : (int, int8_elt) dtype
val uint8 : (int, uint8_elt) dtype
val int16 : (int, int16_elt) dtype
val uint16 : (int, uint16_elt) dtype
val int32 : (int32, int32_elt) dtype
val int64 : (int64, int64_elt) dtype
val int : (int, int_elt) dtype
val nativeint : (nativeint, nativeint_elt) dtype
val complex32 : (Complex.t, complex32_elt) dtype
val complex64 : (Complex.t, complex64_elt) dtype
val bfloat16 : (float, bfloat16_elt) dtype
val bool : (bool, bool_elt) dtype
val int4 : (int, int4_elt) dtype
val uint4 : (int, uint4_elt) dtype
val float8_e4m3 : (float, float8_e4m3_elt) dtype
val float8_e5m2 : (float, float8_e5m2_elt) dtype
val complex16 : (Complex.t, complex16_elt) dtype
val qint8 : (int, qint8_elt) dtype
val quint8 : (int, quint8_elt) dtype
