// Shared by both runtimes, each of which defines `on_access`.
//
// User code is compiled with -fsanitize=thread but never linked with libtsan: the compiler's hooks are defined here,
// and so every load and store is seen just before it happens.
#pragma once
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "../include/ascdist/wire.h"

using ascdist::Message;
using ascdist::Node;

namespace {

constexpr int kCrashSignals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};

inline __attribute__((always_inline)) void on_access(const volatile void* address, size_t size, bool is_write);

void begin(Message& message, const char* expression) {
    message.items = 0;
    ascdist_put(&message, Node::Expression, expression, 0);
}

void put_number(Message& message, uint64_t number) { ascdist_put(&message, Node::Value, "uint64", number); }

void put_string(Message& message, const char* text) { ascdist_put(&message, Node::String, "", uint64_t(text)); }

void set_key(Message& message) {
    uint64_t key = 0;
    auto mix = [&key](uint64_t word) {
        key = (key ^ word) * 0x9E3779B97F4A7C15;
        key ^= key >> 29;
    };
    for (uint32_t n = 0; n < message.frames; ++n) mix(message.frame[n]);
    for (uint32_t n = 0; n < message.items; ++n) {
        const auto& item = message.item[n];
        mix(uintptr_t(item.text) + (item.node == Node::List ? item.word : 0));
    }
    message.key = key;
}

struct Registers {
    uintptr_t pc, frame, stack;
};

Registers registers_of(void* context) {
    const auto& saved = static_cast<ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
    return {uintptr_t(saved.gregs[REG_RIP]), uintptr_t(saved.gregs[REG_RBP]), uintptr_t(saved.gregs[REG_RSP])};
#elif defined(__aarch64__)
    return {saved.pc, saved.regs[29], saved.sp};
#else
#error "ascdist runs Ascend C on x86-64 and AArch64 only"
#endif
}

void handle(int signal, void (*handler)(int, siginfo_t*, void*), int flags, struct sigaction* previous = nullptr) {
    struct sigaction action = {};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART | flags;
    sigaction(signal, &action, previous);
}

// A crash handler needs a stack of its own, since the crash may be a stack overflow.
void ensure_signal_stack() {
    constexpr size_t kBytes = 1 << 17;
    stack_t stack;
    sigaltstack(nullptr, &stack);
    if (stack.ss_flags & SS_DISABLE) {
        stack = {new char[kBytes], 0, kBytes};
        sigaltstack(&stack, nullptr);
    }
}

}  // namespace

extern "C" {

void ascdist_put(Message* message, Node node, const char* text, uint64_t word) noexcept {
    if (message->items == Message::kItems) __builtin_trap();
    message->item[message->items++] = {word, text, node};
}

void __tsan_init() {}
void __tsan_vptr_update(void**, void*) {}
void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int) {}
void __tsan_read_range(void* address, size_t size) { on_access(address, size, false); }
void __tsan_write_range(void* address, size_t size) { on_access(address, size, true); }

#define ACCESS_HOOKS(size)                                                        \
    void __tsan_read##size(void* address) { on_access(address, size, false); }    \
    void __tsan_write##size(void* address) { on_access(address, size, true); }
ACCESS_HOOKS(1) ACCESS_HOOKS(2) ACCESS_HOOKS(4) ACCESS_HOOKS(8) ACCESS_HOOKS(16)

// The sanitizer replaces the language's atomics, which host code reaches through the standard library.
#define UPDATE_HOOK(bits, name, builtin)                                                           \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t* word, uint##bits##_t value, int) { \
        return builtin(word, value, __ATOMIC_SEQ_CST);                                             \
    }
#define COMPARE_HOOK(bits, name)                                                                                  \
    bool __tsan_atomic##bits##_##name(uint##bits##_t* word, uint##bits##_t* old, uint##bits##_t value, int, int) { \
        return __atomic_compare_exchange_n(word, old, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);          \
    }
#define ATOMIC_HOOKS(bits)                                                                                       \
    uint##bits##_t __tsan_atomic##bits##_load(uint##bits##_t* word, int) {                                       \
        return __atomic_load_n(word, __ATOMIC_SEQ_CST);                                                          \
    }                                                                                                            \
    UPDATE_HOOK(bits, store, __atomic_exchange_n) UPDATE_HOOK(bits, exchange, __atomic_exchange_n)               \
    UPDATE_HOOK(bits, fetch_add, __atomic_fetch_add) UPDATE_HOOK(bits, fetch_sub, __atomic_fetch_sub)            \
    UPDATE_HOOK(bits, fetch_and, __atomic_fetch_and) UPDATE_HOOK(bits, fetch_or, __atomic_fetch_or)              \
    UPDATE_HOOK(bits, fetch_xor, __atomic_fetch_xor)                                                             \
    COMPARE_HOOK(bits, compare_exchange_strong) COMPARE_HOOK(bits, compare_exchange_weak)
ATOMIC_HOOKS(8) ATOMIC_HOOKS(16) ATOMIC_HOOKS(32) ATOMIC_HOOKS(64)
}
