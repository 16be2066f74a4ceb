#include "faults/sim/fiber.h"

#include <cxxabi.h>
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>

#include <boost/context/detail/fcontext.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cerrno>
#include <cstring>

// Null unless AddressSanitizer is linked in.
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber
#pragma weak __asan_unpoison_memory_region

namespace unplug::faults {
namespace {

namespace raw = boost::context::detail;

constexpr size_t kStackBytes = size_t{512} * 1024;

// The layout of __cxa_eh_globals, which the Itanium ABI fixes.
struct ExceptionState {
  void* caught = nullptr;
  unsigned uncaught = 0;
};

void SwapExceptionState(ExceptionState& other) {
  ExceptionState current;
  void* globals = abi::__cxa_get_globals();
  std::memcpy(&current, globals, sizeof(current));
  std::memcpy(globals, &other, sizeof(other));
  other = current;
}

void AnnounceSwitch(void** fake_stack, const void* bottom, size_t size) {
  if (&__sanitizer_start_switch_fiber != nullptr)
    __sanitizer_start_switch_fiber(fake_stack, bottom, size);
}

void ConfirmSwitch(void* fake_stack, const void** from_bottom, size_t* from_size) {
  if (&__sanitizer_finish_switch_fiber != nullptr)
    __sanitizer_finish_switch_fiber(fake_stack, from_bottom, from_size);
}

}  // namespace

struct Fiber::Context {
  // Never returns, so that the sanitizer's fake stack is made once and serves every job.
  static void Main(raw::transfer_t transfer) {
    Fiber& fiber = *static_cast<Fiber*>(transfer.data);
    fiber.context_->Arrive(transfer);
    for (;;) {
      if (fiber.job_) fiber.job_();
      fiber.job_ = nullptr;
      fiber.Suspend();
    }
  }

  void Arrive(raw::transfer_t transfer) {
    ConfirmSwitch(fake_stack, &outside_bottom, &outside_size);
    outside = transfer.fctx;
  }

  void* bottom() const { return static_cast<char*>(stack.sp) - stack.size; }

  boost::context::protected_fixedsize_stack allocator{kStackBytes};
  boost::context::stack_context stack = allocator.allocate();
  raw::fcontext_t inside = raw::make_fcontext(stack.sp, stack.size, &Main);
  raw::fcontext_t outside = nullptr;
  const void* outside_bottom = nullptr;
  size_t outside_size = 0;
  void* fake_stack = nullptr;
  bool retiring = false;
  ExceptionState exceptions;
  int error_number = 0;
};

Fiber::Fiber() : context_(std::make_unique<Context>()) {}

Fiber::~Fiber() {
  // A last switch tells the sanitizer to free the fake stack.
  context_->retiring = true;
  if (idle()) Resume();
  if (&__asan_unpoison_memory_region != nullptr)
    __asan_unpoison_memory_region(context_->bottom(), context_->stack.size);
  context_->allocator.deallocate(context_->stack);
}

std::span<std::byte> Fiber::stack() const {
  return {static_cast<std::byte*>(context_->bottom()), context_->stack.size};
}

void Fiber::Resume() {
  Context& context = *context_;
  void* own_fake_stack = nullptr;
  SwapExceptionState(context.exceptions);
  AnnounceSwitch(&own_fake_stack, context.bottom(), context.stack.size);
  std::swap(errno, context.error_number);
  context.inside = raw::jump_fcontext(context.inside, this).fctx;
  std::swap(errno, context.error_number);
  ConfirmSwitch(own_fake_stack, nullptr, nullptr);
  SwapExceptionState(context.exceptions);
}

void Fiber::Suspend() {
  Context& context = *context_;
  AnnounceSwitch(context.retiring ? nullptr : &context.fake_stack, context.outside_bottom,
                 context.outside_size);
  context.Arrive(raw::jump_fcontext(context.outside, nullptr));
}

std::unique_ptr<Fiber> FiberPool::Take() {
  if (idle_.empty()) return std::make_unique<Fiber>();
  std::unique_ptr<Fiber> fiber = std::move(idle_.back());
  idle_.pop_back();
  return fiber;
}

void FiberPool::Return(std::unique_ptr<Fiber> fiber) {
  if (fiber->idle()) idle_.push_back(std::move(fiber));
}

}  // namespace unplug::faults
