//
// Tenon: a tensor engine behind a stable C ABI.
//
// Calls
//   A function that can fail returns a `tn_status`. After a failure `tn_last_error_message()` names the operator, the
//   argument and the values. Results go through the trailing pointers, only when the whole call succeeds and after
//   every argument has been read; so `tn_relu_t(x, &x)` is fine. A failed call changes nothing. No call aborts, exits,
//   prints or unwinds. Handles are checked; any other pointer must be NULL or valid.
//
// Ownership
//   A handle is a checked slot number, never an address: a released, forged or wrong-kind one is `TN_ERR_HANDLE`.
//   Arguments are borrowed and results are owned. Each handle owns one reference to its object, and ends with its
//   `release` function or with the scope that it was made in (tenon/scope.h). `retain` gives a second handle to the
//   same object. Releasing NULL is `TN_OK`. A view keeps its storage alive.
//
// Threads
//   Any thread may use or release any handle at any time; a release during another thread's call leaves that call
//   unharmed. Each kernel locks the storage that it touches. The last message, the gradient mode, open scopes and trace
//   contexts belong to the calling thread.
//
// Names
//   An operator's symbol is `tn_`, PyTorch's name for it, and a letter per argument: t tensor, s scalar, string or
//   dtype, l integer or list, d double, b bool, a list of doubles or bools, A list of scalars, n dimension name,
//   G generator, M memory format, o options. `add_` works in place, and `add_out` writes to its first argument. A
//   shorter symbol leaves trailing arguments at their defaults. An absent argument is NULL; an absent list has the
//   length `TN_ABSENT`, which is also an absent dtype or memory format.

#ifndef TENON_H
#define TENON_H

@INCLUDES@

#endif  // TENON_H
