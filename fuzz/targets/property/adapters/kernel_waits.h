// The waits that the C and C++ libraries would make in the kernel, and so for ever where the task
// that ends them is a fiber: futures, atomic waits, semaphores, call_once and statics'
// initialisers.
#pragma once

namespace unplug {

// Tells libstdc++ that the process has threads. It would otherwise take a second task at a static's
// guard for a recursion of the first.
void AnnounceThreads();

}  // namespace unplug
