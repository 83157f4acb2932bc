(* What Tenon.Raven does otherwise than Tenon.Nx. *)

open Tenon.Raven

let expect name holds = if not holds then failwith name
let is_invalid f = match f () with _ -> false | exception Invalid_argument _ -> true
let near x expected = Array.for_all2 (fun a b -> Float.abs (a -. b) < 1e-4) (Nx.to_array x) expected
let grid () = Nx.reshape [| 2; 3 |] (Nx.arange Nx.float64 0 6 1)

let () =
  let open Nx in
  let x = grid () in
  expect "axes are lists" (near (sum ~axes:[ 0 ] x) [| 3.; 5.; 7. |] && shape (expand_dims [ 1 ] x) = [| 2; 1; 3 |]);
  expect "mistakes" (is_invalid (fun () -> matmul x x) && is_invalid (fun () -> item [ 5; 0 ] x));
  expect "dtypes" (dtype x = Float64 && dtype_to_string int4 = "int4" && is_invalid (fun () -> zeros int4 [| 1 |]));
  expect "eye" (shape (eye ~m:2 float32 3) = [| 2; 3 |]);
  expect "tensordot" (shape (tensordot x (transpose x)) = [| 2; 2 |] && near (tensordot ~axes:([ 0; 1 ], [ 0; 1 ]) x x) [| 55. |]);
  expect "concatenate" (shape (concatenate [ x ]) = [| 2; 3 |] && shape (concatenate [ x; x ]) = [| 12 |]);
  expect "qr" (shape (fst (qr (transpose x))) = [| 3; 3 |]);
  expect "operators" (near Infix.(x @@ transpose x) [| 5.; 14.; 14.; 50. |] && near Infix.(~-x) [| 1.; 0.; 0.; 0.; 0.; 0. |]);

  let flipped = flip ~axes:[ 1 ] x in
  set_item [ 0; 0 ] 9. flipped;
  set_item [ 0; 0 ] 7. (slice [ A; Rs (0, 3, 2) ] x);
  expect "a flip is a view, and a stepped slice a copy" (near x [| 0.; 1.; 9.; 3.; 4.; 5. |]);
  expect "data" ((data flipped).{offset flipped + (stride 0 flipped / itemsize flipped)} = 5.);

  let line = reshape [| 1; 1; 6 |] (arange float64 1 7 1) in
  expect "an odd window" (near (convolve1d ~stride:2 ~padding_mode:`Same line (ones float64 [| 1; 1; 3 |])) [| 6.; 12.; 11. |]);
  let top, at = max_pool1d ~kernel_size:2 ~stride:1 ~padding_spec:`Same ~return_indices:true line in
  expect "an even window" (near top (to_array line));
  expect "unpooling" (near (max_unpool1d top (Option.get at) ~kernel_size:2 ~stride:1 ~padding_spec:`Same ()) (to_array line))

let () =
  let open Rune in
  let x = create float64 [| 2 |] [| 1.; 2. |] in
  let cube x = pow_s x 3. in
  expect "grad" (near (grad cube x) [| 3.; 12. |] && near (grad (grad cube) x) [| 6.; 12. |]);
  expect "jvp" (near (snd (jvp cube x (full_like x 2.))) [| 6.; 24. |] && near (snd (jvp ones_like x x)) [| 0.; 0. |]);
  expect "jvp under grad" (near (grad (fun x -> snd (jvp cube x (ones_like x))) x) [| 6.; 12. |]);
  expect "grad of what jvp closes over" (near (grad (fun w -> snd (jvp (mul w) x x)) x) [| 1.; 2. |]);
  expect "differences" (near (finite_diff (fun x -> sum (cube x)) x) [| 3.; 12. |]);
  expect "jacobian" (near (finite_diff_jacobian cube x) [| 3.; 0.; 0.; 12. |]);
  let passes f = match check_gradient f x with `Pass _ -> true | `Fail _ -> false in
  expect "check" (passes (fun x -> sum (cube x)) && not (passes (fun x -> sum (mul x (Tenon.Nx.detach x)))));
  expect "vmap" (near (jit (vmap ~in_axes:(Single (Map 1)) (fun column -> sum column)) (grid ())) [| 3.; 5.; 7. |]);

  let draw key = to_array (Rng.uniform key float64 [| 3 |]) in
  let key = Rng.key 1 in
  let keys = key :: Rng.fold_in key 0 :: Rng.fold_in key 1 :: Array.to_list (Rng.split key) in
  expect "keys" (draw key = draw (Rng.key 1) && List.length (List.sort_uniq compare (List.map draw keys)) = 5);
  let odds = log (broadcast_to [| 4000; 2 |] (create float64 [| 2 |] [| 1.; 3. |])) in
  expect "categorical" (Float.abs (item [] (mean (cast float64 (Rng.categorical key odds))) -. 0.75) < 0.03);
  let cut = Rng.truncated_normal key float32 ~lower:1. ~upper:2. [| 100 |] in
  expect "truncated" (item [] (min cut) >= 1. && item [] (max cut) <= 2.)
