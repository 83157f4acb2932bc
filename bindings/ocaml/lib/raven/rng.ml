type key = int

let key seed = seed
let to_int key = key

(* Draws, splits and folds each read the key's stream at a place of their own. *)
let generator ?(position = 0L) key =
  let generator = Raw.Generator.create (Int64.of_int key) in
  Raw.Generator.set_state ~position ~seed:(Int64.of_int key) generator;
  generator

let keys_at position key count =
  Raven_bridge.guard (fun () -> Element.to_array Int (Raw.randint_using ~generator:(generator ~position key) ~high:max_int ~size:[| count |] ()))

let split ?(n = 2) key = keys_at (Int64.shift_left 1L 60) key n
let fold_in key data = (keys_at (Int64.shift_left 1L 61) ((keys_at (Int64.shift_left 1L 62) key 1).(0) lxor data) 1).(0)

let drawn dtype draw key =
  Raven_bridge.guard (fun () -> Nx.of_raw dtype (draw ~generator:(generator key) ~dtype:(Element.code dtype)))

let uniform key dtype shape = drawn (Raven_bridge.native dtype) (fun ~generator ~dtype -> Raw.rand_using ~generator ~dtype shape) key
let normal key dtype shape = drawn (Raven_bridge.native dtype) (fun ~generator ~dtype -> Raw.randn_using ~generator ~dtype shape) key
let permutation key n = drawn Int32 (fun ~generator ~dtype -> Raw.randperm_using ~generator ~dtype n) key

let randint key ~min:low ~max:high size =
  drawn Int32 (fun ~generator ~dtype -> Raw.randint_from_using ~generator ~dtype ~low ~high ~size ()) key

let bernoulli key ~p shape =
  if not (p >= 0. && p <= 1.) then invalid_arg "bernoulli: p is outside [0, 1]";
  Nx.less_s (uniform key Float64 shape) p

let truncated_normal key dtype ~lower ~upper shape =
  let dtype = Raven_bridge.native dtype in
  let real bound = Element.item Float64 (Raw.Tensor.from_scalar (Element.to_scalar dtype bound)) in
  let draw ~generator ~dtype =
    let values = Raw.empty ~dtype shape in
    Raw.init_truncated_normal ~low:(real lower) ~high:(real upper) ~generator values;
    values
  in
  drawn dtype draw key

let shuffle key x = if Nx.ndim x = 0 then x else Raven_nx.take ~axis:0 (permutation key (Nx.dim 0 x)) x

(* The largest logit after Gumbel noise has the wanted distribution. *)
let categorical key ?(axis = -1) logits =
  let noise = Nx.(neg (log (neg (log (uniform key Float64 (shape logits)))))) in
  Raven_nx.argmax ~axis (Nx.add (Nx.cast Float64 logits) noise)
