(** [open Tenon.Raven] gives the interfaces of Raven 1.0.0_alpha1, over the same tensors as {!Tenon.Nx}.
    [docs/migrating.md] lists the differences. *)

module Nx = Raven_nx
module Rune = Rune
