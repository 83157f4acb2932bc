open Raven_nx

type method_ = [ `Central | `Forward | `Backward ]

type gradient_check_result = {
  max_abs_error : float;
  max_rel_error : float;
  mean_abs_error : float;
  mean_rel_error : float;
  failed_indices : (int array * float * float * float) list;
  passed : bool;
  num_checked : int;
  num_failed : int;
}

let doubled x = cast Float64 x

(* How the result changes with one element. The divisor is the step that the dtype really took. *)
let slope ?(eps = 1e-4) ?(method_ = `Central) f x index =
  let moved by =
    let flat = ravel (doubled x) in
    set_item [ index ] (item [ index ] flat +. by) flat;
    cast (dtype x) (reshape (shape x) flat)
  in
  let low = moved (if method_ = `Forward then 0. else -.eps) in
  let high = moved (if method_ = `Backward then 0. else eps) in
  let step = item [ index ] (ravel (sub (doubled high) (doubled low))) in
  div_s (sub (doubled (f high)) (doubled (f low))) step

let finite_diff ?eps ?method_ f x =
  let slopes = Array.init (size x) (fun index -> item [] (slope ?eps ?method_ f x index)) in
  cast (dtype x) (create Float64 (shape x) slopes)

let finite_diff_jacobian ?eps ?method_ f x =
  let result = f x in
  let columns = stack ~axis:1 (List.init (size x) (fun index -> ravel (slope ?eps ?method_ f x index))) in
  cast (dtype result) (if ndim result = 0 then reshape (shape x) columns else columns)

let position shape index =
  Array.of_list (snd (Array.fold_right (fun size (rest, found) -> (rest / size, (rest mod size) :: found)) shape (index, [])))

let compared ?eps ?(rtol = 2e-3) ?(atol = 2e-3) ?(verbose = false) ?(check_indices = None) ?method_ f x =
  let gradient = to_array (Raven_bridge.guard (fun () -> Nx.grad f x)) in
  let indices = Option.value check_indices ~default:(List.init (size x) Fun.id) in
  let measured index =
    let estimate = item [] (slope ?eps ?method_ f x index) in
    (position (shape x) index, gradient.(index), estimate, Float.abs (gradient.(index) -. estimate))
  in
  let all = List.map measured indices in
  let absolute (_, _, _, error) = error in
  let relative (_, exact, estimate, error) = if error = 0. then 0. else error /. Float.max (Float.abs exact) (Float.abs estimate) in
  let failed = List.filter (fun one -> not (absolute one <= atol || relative one <= rtol)) all in
  let largest measure = List.fold_left (fun most one -> Float.max most (measure one)) 0. all in
  let average measure = List.fold_left (fun total one -> total +. measure one) 0. all /. float (Stdlib.max 1 (List.length all)) in
  let report (at, exact, estimate, _) = Printf.printf "at %s the gradient is %g, not %g\n" (shape_to_string at) exact estimate in
  if verbose then List.iter report failed;
  {
    max_abs_error = largest absolute;
    max_rel_error = largest relative;
    mean_abs_error = average absolute;
    mean_rel_error = average relative;
    failed_indices = failed;
    passed = failed = [];
    num_checked = List.length all;
    num_failed = List.length failed;
  }

let check_gradient ?eps ?rtol ?atol ?verbose ?check_indices ?method_ f x =
  let result = compared ?eps ?rtol ?atol ?verbose ?check_indices ?method_ f x in
  if result.passed then `Pass result else `Fail result

let check_gradients ?eps ?rtol ?atol ?verbose ?method_ f xs =
  let of_only at x = f (List.mapi (fun other fixed -> if other = at then x else fixed) xs) in
  let results = List.mapi (fun at x -> compared ?eps ?rtol ?atol ?verbose ?method_ (of_only at) x) xs in
  if List.for_all (fun result -> result.passed) results then `Pass results else `Fail results
