(** What each operator and each step of a backward pass took and gave. *)

val run : ?stop_at_nan:bool -> ?path:string -> [ `Tree | `Profile | `Chrome | `Nothing ] -> (unit -> 'a) -> 'a
(** Traces a function, and writes the report to a new file or else to standard error. With [stop_at_nan], the first step
    to give a NaN or an infinity raises. *)

val with_context : string -> (unit -> 'a) -> 'a
(** Shows a function's calls under a name, if a trace is running. *)
