"""For each function of Nx: an OCaml expression, and what NumPy or PyTorch gives for it."""

import numpy as np
import scipy.signal
import scipy.special
import torch
import torch.nn.functional as F

random = np.random.default_rng(0)
x, y = random.normal(size=(2, 3, 4))
u = random.uniform(0.1, 0.9, (3, 4))
i, j = np.array([[-7, 7, 9], [4, -1, 0]], np.int32), np.array([[2, -2, 4], [3, 5, 1]], np.int32)
v, w = random.normal(size=(2, 3))
cube, matrix, tall = random.normal(size=(2, 3, 4)), random.normal(size=(4, 4)), random.normal(size=(5, 3))
spd = matrix @ matrix.T + np.eye(4)
z = x + 1j * y
odd = np.array([2.0, np.nan, -np.inf, 2.0, 7.0, np.inf])
mask = (x > 0).astype(np.uint8)
picks = np.array([2, 0, -1, 1], np.int32)
line, taps = random.normal(size=(1, 2, 7)), random.normal(size=(3, 2, 2))
image, kernel = random.normal(size=(1, 2, 5, 6)), random.normal(size=(2, 1, 2, 3))
INPUTS = {name: value for name, value in dict(vars()).items() if isinstance(value, np.ndarray)}

CASES = {}


def case(expression, expected):
    CASES[expression] = np.asarray(expected)


def torched(function, *arrays, **keywords):
    result = function(*map(torch.from_numpy, arrays), **keywords)
    return [part.numpy() for part in result] if isinstance(result, tuple) else result.numpy()


def ints(values):
    return np.asarray(values, np.int32)


def reals(*values):
    return np.array(values, np.float64)


# Creation and conversion.
case("create int16 [|2;2|] [|1;-2;3;4|]", np.int16([[1, -2], [3, 4]]))
case("create uint32 [|1|] [|-1l|]", np.uint32([2**32 - 1]))
case("create bool [|2|] [|true;false|]", [True, False])
case("create float16 [|1|] [|0.1|]", np.float16([0.1]))
case("init int [|2;3|] (fun at -> 10 * at.(0) + at.(1))", [[0, 1, 2], [10, 11, 12]])
case("fill 2. (empty float32 [|2|])", np.float32([2, 2]))
case("fill 2l (empty_like i)", np.full_like(i, 2))
case("zeros uint8 [|2|]", np.uint8([0, 0]))
case("ones complex32 [|1|]", np.complex64([1]))
case("full int64 [|1|] Int64.max_int", [2**63 - 1])
case("scalar uint64 (-1L)", np.uint64(2**64 - 1))
case("zeros_like x", 0 * x)
case("ones_like i", np.ones_like(i))
case("full_like x 3.", np.full_like(x, 3))
case("scalar_like i 3l", ints(3))
case("identity float64 2", np.eye(2))
case("eye ~m:4 ~k:1 int32 3", ints(np.eye(3, 4, 1)))
case("arange int32 5 0 (-2)", ints([5, 3, 1]))
case("arange float64 5 0 1", reals())
case("arange_f float64 0. 1. 0.3", np.arange(0, 1, 0.3))
case("linspace float64 ~endpoint:false 0. 10. 4", np.linspace(0, 10, 4, endpoint=False))
case("logspace float64 ~base:2. 0. 3. 4", np.logspace(0, 3, 4, base=2))
case("geomspace float64 1. 1000. 4", np.geomspace(1, 1000, 4))
case("fst (meshgrid v (ravel x))", np.meshgrid(v, x.ravel())[0])
case("snd (meshgrid ~indexing:`ij v (ravel x))", np.meshgrid(v, x.ravel(), indexing="ij")[1])
case("round (mul_s (mean (rand float64 ~seed:1 [|40000|])) 20.)", 10.0)
case("round (mul_s (std (randn float64 ~seed:1 [|40000|])) 10.)", 10.0)
case("(let r = randint int32 ~seed:1 ~high:5 [|999|] (-2) in stack [min r; max r])", ints([-2, 4]))
case("cast int32 (mul_s x 3.)", ints(x * 3))
case("astype float32 i", np.float32(i))
case("contiguous (transpose x)", x.T)
case("(let c = copy x in blit y c; stack [c; x])", [y, x])
case("create float64 [|12|] (to_array (transpose x))", x.T.ravel())
case("of_bigarray (to_bigarray (transpose i))", i.T)
case("scalar float64 (data x).{5}", x.ravel()[5])
case(
    "create int [|8|] (Array.concat [shape x; dims v; strides x; [|ndim x; numel x; stride (-1) i|]])",
    [3, 4, 3, 32, 8, 2, 12, 4],
)
case("ones (dtype i) [|1|]", ints([1]))

# Arithmetic.
BINARY = dict(
    add=np.add, sub=np.subtract, mul=np.multiply, div=np.divide, pow=np.power, maximum=np.maximum, minimum=np.minimum
)
for name, function in BINARY.items():
    case(f"{name} u y", function(u, y))
    case(f"{name}_s u 0.5", function(u, 0.5))
    case(f"(let c = copy u in ignore (i{name} c y); c)", function(u, y))
    case(f"(let c = copy u in ignore (i{name}_s c 0.5); c)", function(u, 0.5))
case("rmaximum_s 0. x", np.maximum(0, x))
case("rminimum_s 0. x", np.minimum(0, x))
case("div i j", ints(np.trunc(i / j)))
case("idiv_s (copy i) 2l", ints(np.trunc(i / 2)))
case("mod_ i j", np.fmod(i, j))
case("mod_s x 0.5", np.fmod(x, 0.5))

for name in ["sqrt", "exp", "exp2", "log", "log2", "sin", "cos", "tan", "sinh", "cosh", "tanh"]:
    case(f"{name} u", getattr(np, name)(u))
for name in ["sin", "cos", "tan", "sinh", "tanh"]:
    case(f"a{name} u", getattr(np, f"arc{name}")(u))
for name in ["abs", "sign", "square", "ceil", "floor"]:
    case(f"{name} x", getattr(np, name)(x))
case("acosh (add_s u 1.)", np.arccosh(u + 1))
case("neg i", -i)
case("sqrt (scalar int64 1_000_000_002_000_000_001L)", 1_000_000_001)
case("rsqrt u", u**-0.5)
case("recip x", 1 / x)
case("relu x", np.maximum(x, 0))
case("sigmoid x", scipy.special.expit(x))
case("log_sigmoid x", scipy.special.log_expit(x))
case("round (create float64 [|5|] [|0.5; -2.5; 1.4; 0.49999999999999994; 3.5|])", reals(1, -3, 1, 0, 4))
case("lerp x y u", x + u * (y - x))
case("clamp ~min:0. x", np.clip(x, 0, None))
case("clip ~min:(-1l) ~max:5l i", np.clip(i, -1, 5))
case("softmax x", scipy.special.softmax(x, -1))
case("softmax ~axes:[|0;2|] cube", scipy.special.softmax(cube, (0, 2)))

for name in ["and", "or", "xor"]:
    case(f"bitwise_{name} i j", getattr(np, f"bitwise_{name}")(i, j))
    case(f"logical_{name} i (sub_s j 2l)", ints(getattr(np, f"logical_{name}")(i, j - 2)))
case("bitwise_not i", ~i)
case("invert i", ~i)
case("logical_not i", ints(i == 0))
case("lshift i 2", i << 2)
case("rshift i 1", i >> 1)
COMPARISONS = ["less", "less_equal", "greater", "greater_equal", "equal", "not_equal"]
for name in [*COMPARISONS, "cmplt:less", "cmpeq:equal", "cmpne:not_equal"]:
    case(f"{name.split(':')[0]} i (scalar int32 4l)", np.uint8(getattr(np, name.split(":")[-1])(i, 4)))
for name in ["isnan", "isinf", "isfinite"]:
    case(f"{name} odd", np.uint8(getattr(np, name)(odd)))
case("where mask x y", np.where(mask, x, y))

# Reductions.
for name in ["sum", "prod", "mean", "max", "min", "var", "std"]:
    case(f"{name} cube", getattr(np, name)(cube))
    case(f"{name} ~axes:[|0;-1|] ~keepdims:true cube", getattr(np, name)(cube, (0, -1), keepdims=True))
    case(f"{name} ~axes:[||] x", getattr(np, name)(x, ()))
case("sum ~axes:[|1|] i", ints(i.sum(1)))
case("mean ~axes:[|0|] i", ints(np.trunc(i.mean(0))))
case("var ~ddof:1 ~axes:[|1|] x", x.var(1, ddof=1))
case("argmax x", ints(x.argmax()))
case("argmin ~axis:0 ~keepdims:true x", ints(x.argmin(0, keepdims=True)))
case("fst (sort odd)", np.sort(odd))
case("fst (sort ~descending:true odd)", reals(np.inf, 7, 2, 2, -np.inf, np.nan))
case("snd (sort ~descending:true odd)", ints([5, 4, 0, 3, 2, 1]))
case("argsort ~descending:true ~axis:0 i", ints(np.argsort(-i, 0)))

# Shapes.
case("reshape [|-1;2|] x", x.reshape(-1, 2))
case("expand [|2;-1|] v", [v, v])
case("broadcast_to [|2;3|] v", [v, v])
case("ravel (transpose x)", x.T.ravel())
case("stack (broadcast_arrays [reshape [|3;1|] v; x])", np.broadcast_arrays(v[:, None], x))
case("unflatten 1 [|2;2|] x", x.reshape(3, 2, 2))
case("squeeze (unsqueeze ~axes:[|0;-1|] x)", x)
case("squeeze ~axes:[|0|] (expand_dims [|2;0|] x)", x[:, None])
case("transpose cube", cube.T)
case("transpose ~axes:[|1;2;0|] cube", cube.transpose(1, 2, 0))
case("moveaxis 0 (-1) cube", np.moveaxis(cube, 0, -1))
case("swapaxes 0 1 cube", cube.swapaxes(0, 1))
case("flip x", np.flip(x))
case("flip ~axes:[|1|] x", np.flip(x, 1))
case("roll 5 x", np.roll(x, 5))
case("roll ~axis:1 (-1) x", np.roll(x, -1, 1))
case("pad [|(1,0);(0,2)|] 9l i", np.pad(i, [(1, 0), (0, 2)], constant_values=9))
case("shrink [|(1,3);(0,2)|] x", x[1:3, :2])
case("tile [|2;1;2|] i", np.tile(i, (2, 1, 2)))
case("repeat 2 i", np.repeat(i, 2))
case("repeat ~axis:0 2 i", np.repeat(i, 2, 0))
case("concatenate [x; v]", np.concatenate([x, v], None))
case("concatenate ~axis:1 [x; y]", np.concatenate([x, y], 1))
case("stack ~axis:1 [x; y]", np.stack([x, y], 1))
for name in ["vstack", "hstack", "dstack"]:
    case(f"{name} [v; w]", getattr(np, name)([v, w]))
case("List.nth (split ~axis:1 2 x) 1", x[:, 2:])
case("List.nth (array_split ~axis:1 (`Count 3) x) 1", np.array_split(x, 3, 1)[1])
case("List.nth (array_split ~axis:1 (`Indices [1]) x) 1", x[:, 1:])


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


# Indexing.
case("slice [I 1; N; R (0, -1); Rs (3, 0, -2)] cube", cube[1, None, :-1, 3:0:-2])
case("slice [A; L [2; 0]; L [-1; 1]] cube", cube[:, [2, 0]][:, :, [-1, 1]])
case("slice [A; M mask] cube", cube[:, mask > 0])
case("(let c = copy x in set_slice [A; I 1] c v; c)", changed(x, np.s_[:, 1], v))
case(
    "(let c = copy x in set_slice [L [2; 0]; L [1; 3]] c (scalar float64 9.); c)", changed(x, np.ix_([2, 0], [1, 3]), 9)
)
case("(let c = copy x in set_slice [M mask] c (scalar float64 0.); c)", changed(x, mask > 0, 0))
case("get [1; -1] cube", cube[1, -1])
case("(let c = copy x in set [1] c (get [0] y); set_item [0; 2] 5. c; c)", changed(changed(x, 1, y[0]), (0, 2), 5))
case("scalar int32 (item [1; 0] i)", i[1, 0])
case("take picks x", np.take(x, picks))
case("take ~axis:0 ~mode:`clip i x", np.take(x, i, 0, mode="clip"))
case("take ~axis:(-1) ~mode:`wrap i x", np.take(x, i, -1, mode="wrap"))
case("take_along_axis ~axis:1 (argsort x) x", np.sort(x))
case("one_hot ~num_classes:2 picks", np.uint8([[0, 0], [1, 0], [0, 0], [0, 1]]))

# Products and linear algebra.
case("matmul cube matrix", cube @ matrix)
case("dot x (transpose ~axes:[|0;2;1|] cube)", np.dot(x, cube.transpose(0, 2, 1)))
case("dot v w", v @ w)
case("vdot z z", np.vdot(z, z))
for name in ["inner", "outer", "kron"]:
    case(f"{name} x y", getattr(np, name)(x, y))
case("vecdot ~axis:0 x y", (x * y).sum(0))
case("cross v w", np.cross(v, w))
case("tensordot cube x", np.tensordot(cube, x))
case("tensordot ~axes:([|0|], [|1|]) x cube", np.tensordot(x, cube, (0, 1)))
case('einsum "ij,kj" [|x; y|]', x @ y.T)
case("multi_dot [|tall; x; matrix|]", tall @ x @ matrix)
case("matrix_power matrix (-2)", np.linalg.matrix_power(matrix, -2))
case("matrix_transpose cube", cube.swapaxes(1, 2))
case("diagonal ~offset:1 ~axis1:0 ~axis2:2 cube", cube.diagonal(1, 0, 2))
case("trace ~offset:1 x", np.trace(x, 1))
case("cholesky ~upper:true spd", np.linalg.cholesky(spd).T)
case("abs (snd (qr ~mode:`Complete tall))", abs(np.linalg.qr(tall, "complete")[1]))
case("(let u, s, vh = svd tall in matmul (mul u s) vh)", tall)
case("svdvals tall", np.linalg.svd(tall)[1])
case("(let values, vectors = eig matrix in matmul (mul vectors values) (inv vectors))", matrix + 0j)
case("prod (eigvals matrix)", np.linalg.det(matrix) + 0j)
case("(let values, vectors = eigh spd in matmul (mul vectors values) (transpose vectors))", spd)
case("eigvalsh ~uplo:`U matrix", np.linalg.eigvalsh(matrix, "U"))
case("norm cube", np.linalg.norm(cube))
case("norm ~ord:`Nuc x", np.linalg.norm(x, "nuc"))
case("norm ~ord:(`P 3.) ~axes:[|1|] ~keepdims:true x", np.linalg.norm(x, 3, 1, True))
for tag, order in dict(One=1, Two=2, Inf=np.inf, NegOne=-1, NegTwo=-2, NegInf=-np.inf, Fro="fro").items():
    case(f"cond ~p:`{tag} matrix", np.linalg.cond(matrix, order))
case("det matrix", np.linalg.det(matrix))
case("(let sign, size = slogdet matrix in stack [sign; size])", np.float32(np.linalg.slogdet(matrix)))
case("scalar int (matrix_rank (matmul (transpose x) x))", 3)
case("solve matrix (transpose x)", np.linalg.solve(matrix, x.T))
solution, residuals, rank, values = np.linalg.lstsq(tall[:, :2], tall[:, 2:], None)
case(
    "(let s, r, rank, values = lstsq (slice [A; R (0, 2)] tall) (slice [A; R (2, 3)] tall) in\n"
    " concatenate [s; r; scalar float64 (float rank); values])",
    np.concatenate([solution, residuals, [rank], values], None),
)
case("pinv tall", np.linalg.pinv(tall))
case("tensorsolve (reshape [|4;2;2|] matrix) (get [0] x)", np.linalg.tensorsolve(matrix.reshape(4, 2, 2), x[0]))
case("tensorinv ~ind:1 (reshape [|4;2;2|] matrix)", np.linalg.tensorinv(matrix.reshape(4, 2, 2), 1))

# Fourier transforms.
for name, (label, signal) in dict(
    fft=("z", z), ifft=("z", z), rfft=("x", x), irfft=("z", z), hfft=("z", z), ihfft=("x", x)
).items():
    case(f"{name} ~axis:0 ~n:5 ~norm:`Ortho {label}", getattr(np.fft, name)(signal, 5, 0, "ortho"))
    if "h" not in name:
        case(f"{name}2 {label}", getattr(np.fft, f"{name}2")(signal))
        case(f"{name}n ~axes:[|1;0|] ~s:[|3;4|] {label}", getattr(np.fft, f"{name}n")(signal, (3, 4), (1, 0)))
case("fftfreq ~d:0.5 5", np.fft.fftfreq(5, 0.5))
case("rfftfreq 6", np.fft.rfftfreq(6))
case("fftshift x", np.fft.fftshift(x))
case("ifftshift ~axes:[|0|] x", np.fft.ifftshift(x, 0))

# Convolution and pooling.
for mode in "valid", "same", "full":
    planes = [sum(np.convolve(line[0, c], taps[f, c], mode) for c in range(2)) for f in range(3)]
    case(f"convolve1d ~padding_mode:`{mode.title()} ~bias:v line taps", [planes + v[:, None]])
    planes = [scipy.signal.convolve2d(image[0, c], kernel[c, 0], mode, fillvalue=2) for c in range(2)]
    case(f"convolve2d ~groups:2 ~fillvalue:2. ~padding_mode:`{mode.title()} image kernel", [planes])
case(
    "convolve1d ~stride:2 ~dilation:3 line taps", torched(F.conv1d, line, taps[..., ::-1].copy(), stride=2, dilation=3)
)
case("avg_pool1d ~kernel_size:2 ~ceil_mode:true line", torched(F.avg_pool1d, line, kernel_size=2, ceil_mode=True))
for include in True, False:
    case(
        f"avg_pool2d ~kernel_size:(3,3) ~stride:(1,1) ~padding_spec:`Same "
        f"~count_include_pad:{str(include).lower()} image",
        torched(F.avg_pool2d, image, kernel_size=3, stride=1, padding=1, count_include_pad=include),
    )
padded = np.pad(line, [(0, 0), (0, 0), (1, 0)], constant_values=-np.inf).reshape(1, 2, 4, 2)
case("fst (max_pool1d ~kernel_size:2 ~padding_spec:`Same line)", padded.max(-1))
case(
    "Option.get (snd (max_pool1d ~kernel_size:2 ~padding_spec:`Same ~return_indices:true line))",
    ints(padded.argmax(-1)),
)
case("fst (min_pool1d ~kernel_size:2 ~stride:1 ~padding_spec:`Full i)", ints([[-7, -7, 7, 9], [4, -1, -1, 0]]))
window = dict(kernel_size=(2, 3), stride=(2, 1), dilation=(1, 2), ceil_mode=True)
labels = "~kernel_size:(2,3) ~stride:(2,1) ~dilation:(1,2) ~ceil_mode:true"
case(f"fst (max_pool2d {labels} image)", torched(F.max_pool2d, image, **window))
case(f"fst (min_pool2d {labels} image)", -torched(F.max_pool2d, -image, **window))
for rank, label, signal, size in (1, "line", line, 3), (2, "image", image[:, :, :4], (2, 3)):
    pooled = torched(getattr(F, f"max_pool{rank}d"), signal.copy(), kernel_size=size, return_indices=True)
    case(
        f"(let top, at = max_pool{rank}d ~kernel_size:{size} ~return_indices:true {label} in\n"
        f" max_unpool{rank}d top (Option.get at) ~kernel_size:{size})",
        torched(getattr(F, f"max_unpool{rank}d"), *pooled, kernel_size=size),
    )
window = dict(kernel_size=(2, 3), stride=(1, 2), dilation=(2, 1), padding=(1, 0))
labels = "~kernel_size:[|2;3|] ~stride:[|1;2|] ~dilation:[|2;1|] ~padding:[|(1,1);(0,0)|]"
case(f"im2col {labels} image", columns := torched(F.unfold, image, **window))
case(
    f"col2im ~output_size:[|5;6|] {labels} (im2col {labels} image)",
    torched(F.fold, columns, output_size=(5, 6), **window),
)

# Gradients and operators.
case("grad (fun x -> sum (sin x)) x", np.cos(x))
case("fst (value_and_grad (fun x -> sum (square x)) x)", (x**2).sum())
case("stack (grads (fun xs -> vdot (List.hd xs) y) [x; u])", [y, 0 * u])
case("List.hd (snd (value_and_grads (fun xs -> sum (grad (fun x -> sum (pow_s x 3.)) (List.hd xs))) [x]))", 6 * x)
case("realize (jit sin x)", np.sin(x))
case("stack (jits (List.map neg) [x; y] @ fst (compile List.rev) [x; y])", [-x, -y, y, x])
case("vmap (fun row -> sum row) x", x.reshape(len(x), -1).sum(1))
case("List.hd (vmaps ~in_axes:[Some 0; None] (fun xs -> [add (List.hd xs) (sum (List.nth xs 1))]) [x; y])", x + y.sum())
case("Infix.((-(x + y) * u / y - (u ** y)) *@ matrix)", (-(x + y) * u / y - u**y) @ matrix)
case("Infix.((((u +$ 1.) -$ 0.5) *$ 3. /$ 2.) **$ 2.)", ((u + 0.5) * 1.5) ** 2)
case(
    "Infix.(stack [i < j; i <= i; i > j; i >= j; i = j; i <> j])",
    np.uint8([i < j, i <= i, i > j, i >= j, i == j, i != j]),
)
case("Infix.(let c = copy x in c.%[[I 0]] <- y.%[[I 1]]; c)", changed(x, 0, y[1]))
case(
    "Infix.(stack [i =$ 7l; i <>$ 7l; i <$ 0l; i <=$ 0l; i >$ 0l; i >=$ 0l])",
    np.uint8([i == 7, i != 7, i < 0, i <= 0, i > 0, i >= 0]),
)
case("Infix.((i % j @= (i %$ 4l)) @|| (j @= j))", np.block([[np.fmod(i, j), j], [np.fmod(i, 4), j]]))
case("Infix.((spd /@ (matrix **@ 2)) <.> spd)", np.linalg.solve(spd, matrix @ matrix) @ spd)
case("Infix.(let c = copy x in c.%{[0]} <- y.%{[1]}; c.${[I 2]} <- y.${[I 0]}; c)", np.stack([y[1], x[1], y[0]]))

# Properties.
case(
    "(let t = get [1] i in create int [|6|] [|size i; dim (-1) i; itemsize i; nbytes i; offset t; "
    "Bool.to_int (is_c_contiguous t) + 2 * Bool.to_int (is_c_contiguous (transpose i))|])",
    [6, 3, 4, 24, 3, 1],
)

# Triangles, views and running results.
case("diag ~k:1 v", np.diag(v, 1))
case("diag ~k:(-1) x", np.diag(x, -1))
case("add (tril ~k:(-1) x) (triu ~k:2 y)", np.tril(x, -1) + np.triu(y, 2))
case("flatten ~start_dim:1 cube", cube.reshape(2, 12))
case("squeeze_axis 0 (unsqueeze_axis (-1) line)", line[0, ..., None])
case("as_strided [|2;3|] [|2;1|] ~offset:1 x", x.ravel()[[[1, 2, 3], [3, 4, 5]]])
case("fst (broadcasted ~reverse:true tall v)", np.broadcast_to(v, tall.shape))
for name, function in dict(sum=np.add, prod=np.multiply, max=np.maximum, min=np.minimum).items():
    case(f"cum{name} ~axis:1 x", function.accumulate(x, 1))
    case(f"cum{name} i", ints(function.accumulate(i.ravel()).reshape(i.shape)))
case("all ~axes:[|1|] i", np.uint8(i.all(1)))
case("any ~keepdims:true (less_s u 0.)", np.uint8([[0]]))
case("stack [array_equal x x; array_equal x y; array_equal x tall]", np.uint8([1, 0, 0]))

# Numbers on the left, and more functions of each element.
case(
    "stack [radd_s 2. u; rsub_s 2. u; rmul_s 2. u; rdiv_s 2. u; rpow_s 2. u; rmod_s 2. u]",
    [2 + u, 2 - u, 2 * u, 2 / u, 2**u, 2 % u],
)
case("rdiv_s (-7l) j", ints(np.trunc(-7 / j)))
case("imod_s (imod (copy i) j) 2l", np.fmod(np.fmod(i, j), 2))
case("stack [cmple i j; cmpgt i j; cmpge i i]", np.uint8([i <= j, i > j, i >= i]))
case(
    "stack [less_s i 4l; less_equal_s i 4l; greater_s i 4l; greater_equal_s i 4l; equal_s i 4l; not_equal_s i 4l]",
    np.uint8([i < 4, i <= 4, i > 4, i >= 4, i == 4, i != 4]),
)
case(
    "stack [trunc x; erf x; atan2 x y; hypot x y]",
    [np.trunc(x), scipy.special.erf(x), np.arctan2(x, y), np.hypot(x, y)],
)
case("hypot i j", ints(np.hypot(i, j)))
case("lerp_scalar_weight x y 0.25", x + (y - x) / 4)
for name in ["relu6", "silu", "hard_silu", "hard_tanh", "hard_sigmoid", "selu", "mish", "softsign", "gelu"]:
    case(f"{name} (mul_s x 4.)", torched(getattr(F, name.replace("hard_silu", "hardswish").replace("_", "")), 4 * x))
case("softplus (mul_s x 15.)", np.logaddexp(0, 15 * x))
case("gelu_approx x", torched(F.gelu, x, approximate="tanh"))
case("elu ~alpha:2. (leaky_relu ~negative_slope:0.3 x)", torched(F.elu, np.maximum(x, 0.3 * x), alpha=2))
case("grad (fun x -> sum (mul x (detach x))) x", x)

# Writing and searching.
case(
    "(let c = copy v in put ~mode:`wrap ~indices:(create int32 [|1|] [|4l|]) ~values:(scalar float64 9.) c; c)",
    changed(v, 1, 9),
)
case("(let c = copy x in put ~axis:1 ~indices:picks ~values:y c; c)", changed(x, (slice(None), picks), y))
case(
    "(let c = copy x in put_along_axis ~axis:0 ~indices:(reshape [|1;4|] picks) ~values:(scalar float64 9.) c; c)",
    changed(x, (picks, np.arange(4)), 9),
)
case("compress ~axis:1 ~condition:(get [0] mask) x", x[:, mask[0] > 0])
case("extract ~condition:mask y", y[mask > 0])
case("argwhere i", ints(np.argwhere(i)))
case("stack (Array.to_list (nonzero i))", ints(np.nonzero(i)))
case("correlate1d ~padding_mode:`Same line taps", torched(F.conv1d, np.pad(line, [(0, 0), (0, 0), (0, 1)]), taps))
case("correlate2d ~groups:2 ~stride:(2,1) image kernel", torched(F.conv2d, image, kernel, groups=2, stride=(2, 1)))

# Element by element.
case("map_item Int32.succ (transpose i)", i.T + 1)
case("map square x", x**2)
case("fold add (scalar float64 (fold_item (fun n e -> 2. *. n +. e) 0. v)) w", 4 * v[0] + 2 * v[1] + v[2] + w.sum())
case(
    "(let s = scalar int32 0l in iter (fun e -> ignore (iadd s e)) i; iter_item (fun e -> ignore (iadd_s s e)) j; s)",
    ints((i + j).sum()),
)

# Statements, and what they print.
TEXTS = {
    "print (ones int8 [|2|])": "tensor([1, 1], dtype=i8, shape=[2])",
    "print_endline (to_string (scalar bool true))": "tensor(True, dtype=bool, shape=[])",
    "print_data i": "[[-7, 7, 9],\n [4, -1, 0]]",
    "print_endline (data_to_string (scalar complex32 Complex.{ re = 0.5; im = -2. }))": "(0.5-2i)",
    "print_with_formatter pp_shape (shape cube)": "[2x3x4]",
    "print_endline (format_to_string pp_dtype uint8 ^ dtype_to_string bfloat16)": "uint8bfloat16",
    "print_endline (shape_to_string [||])": "[]",
    "print_with_formatter pp_data (zeros float32 [|0;2|])": "[]",
    "print_with_formatter pp (scalar uint64 (-1L))": "tensor(18446744073709551615, dtype=u64, shape=[])",
}
