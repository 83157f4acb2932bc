(** Loading this into a toplevel, with [#require "tenon.top"], makes it print tensors. *)
