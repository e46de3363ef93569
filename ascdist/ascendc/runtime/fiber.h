// Runs a kernel on a stack of its own.
//
// Python calls `ascdist_resume`, which returns each time the kernel wants something. No Python frame ever lies above
// a C++ one, so greenlets and exceptions never meet C++, and a kernel that must stop is simply not resumed.
// Python holds its global lock throughout, which guards the variables here.
#pragma once
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <vector>

#include "common.h"

namespace {

using Bytes = std::vector<char>;

struct Range {
    uintptr_t start = 0, size = 0;
    bool holds(uintptr_t address, size_t bytes = 1) const { return bytes <= size && address - start <= size - bytes; }
    char* data() const { return reinterpret_cast<char*>(start); }
};

struct Fiber;

struct Library {
    uintptr_t base;
    Range image, variables;
    Bytes pristine;
    Fiber* owner = nullptr;  // whose values the variables hold now
};

// A store that the kernel is about to make, or has just made, into the window.
struct Store {
    Range bytes;
    Bytes before;
    bool passed_a_load;
    Message message;
};

struct Fiber {
    Message mailbox;  // first: Python finds it at the fiber's address
    Library* library;
    Range stack;
    Bytes variables;
    void (*entry)(uintptr_t kernel, char* arguments);
    uintptr_t kernel;
    char* arguments;
    jmp_buf kernel_side, python_side;
    pthread_t thread;
    bool has_returned = false;
    Store store = {};
    uint64_t lent[8] = {};
    unsigned lendings = 0;
};

constexpr size_t kStackBytes = 8 << 20, kGuardBytes = 1 << 20;
constexpr long kTickNanoseconds = 100'000'000;

Fiber* current;
volatile uint64_t switches;

void finish_store();

void yield() {
    switches = switches + 1;
    if (!_setjmp(current->kernel_side)) _longjmp(current->python_side, 1);
}

void walk_stack(Message& message, uintptr_t frame, uintptr_t innermost = 0) {
    message.frames = 0;
    if (innermost) message.frame[message.frames++] = innermost;
    while (message.frames < Message::kFrames && current->stack.holds(frame, 16)) {
        const auto* saved = reinterpret_cast<uintptr_t*>(frame);
        if (current->library->image.holds(saved[1])) message.frame[message.frames++] = saved[1];
        if (saved[0] <= frame) break;
        frame = saved[0];
    }
}

__attribute__((noinline)) void locate(Message& message) {
    walk_stack(message, uintptr_t(__builtin_frame_address(0)));
}

// Hands Python a message that has its frames, and waits for the reply.
void deliver(Message& message) {
    set_key(message);
    Message& mailbox = current->mailbox;
    memcpy(&mailbox, &message, offsetof(Message, item) + message.items * sizeof(ascdist::Item));
    memcpy(mailbox.frame, message.frame, message.frames * sizeof(uintptr_t));
    yield();
    memcpy(message.reply, mailbox.reply, sizeof mailbox.reply);
}

// The kernel's own place. A function of the C library may have no frame, which leaves its caller only on the stack.
uintptr_t innermost_place(Registers registers) {
    const Range image = current->library->image;
    if (image.holds(registers.pc)) return registers.pc + 1;
    for (uintptr_t slot = registers.stack; slot != registers.frame && current->stack.holds(slot, 8); slot += 8) {
        const uintptr_t word = *reinterpret_cast<uintptr_t*>(slot);
        if (image.holds(word)) return word;
    }
    return 0;
}

void deliver_from_signal(Message& message, void* context) {
    const Registers registers = registers_of(context);
    walk_stack(message, registers.frame, innermost_place(registers));
    deliver(message);
}

bool kernel_is_running() { return current && pthread_equal(current->thread, pthread_self()); }

struct sigaction displaced[NSIG];

void on_crash(int signal, siginfo_t* info, void* context) {
    if (!kernel_is_running()) {
        sigaction(signal, &displaced[signal], nullptr);
        raise(signal);
        return;
    }
    const auto address = uintptr_t(info->si_addr);
    const bool overflowed = signal == SIGSEGV && Range{current->stack.start - kGuardBytes, kGuardBytes}.holds(address);
    static Message message;
    begin(message, overflowed ? "bindings.faults.overflowed_stack()" : "bindings.faults.crashed($0, $1)");
    if (!overflowed) put_number(message, signal), put_number(message, address);
    deliver_from_signal(message, context);
}

// A kernel that stays away for a whole tick is interrupted, so that Python can run its watchdog and see Ctrl-C.
void on_tick(int, siginfo_t*, void* context) {
    static uint64_t seen;
    const bool is_silent = seen == switches;
    seen = switches;
    if (!is_silent || !kernel_is_running()) return;
    Message message;
    begin(message, "None");
    deliver_from_signal(message, context);
}

void watch_for_crashes() {
    ensure_signal_stack();
    for (int signal : kCrashSignals) {
        struct sigaction previous;
        handle(signal, on_crash, SA_ONSTACK, &previous);
        if (previous.sa_sigaction != on_crash) displaced[signal] = previous;
    }
}

// Ticks on this thread's processor time, for as long as the thread has fibers.
void count_fibers(int change) {
    thread_local int fibers;
    thread_local timer_t timer;
    fibers += change;
    if (!fibers) timer_delete(timer);
    if (fibers != 1 || change < 0) return;
    watch_for_crashes();
    sigevent event = {};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGRTMIN + 5;
    event._sigev_un._tid = gettid();
    handle(event.sigev_signo, on_tick, 0);
    const itimerspec every = {{0, kTickNanoseconds}, {0, kTickNanoseconds}};
    timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer);
    timer_settime(timer, 0, &every, nullptr);
}

// Runs once to mark where `ascdist_resume` first jumps to.
void run_fiber() {
    yield();
    current->entry(current->kernel, current->arguments);
    finish_store();
    current->has_returned = true;
    yield();
}

// The cores of one process share a library, so each brings its own values for the library's variables.
void take_variables(Fiber* fiber) {
    Library& library = *fiber->library;
    if (library.owner == fiber) return;
    if (library.owner) memcpy(library.owner->variables.data(), library.variables.data(), library.variables.size);
    memcpy(library.variables.data(), fiber->variables.data(), library.variables.size);
    library.owner = fiber;
}

int find_segments(dl_phdr_info* info, size_t, void* wanted) {
    Library& library = *static_cast<Library*>(wanted);
    if (info->dlpi_addr != library.base) return 0;
    uintptr_t writable = 0, end = 0, read_only_end = 0;
    for (const auto* segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; ++segment) {
        if (segment->p_type == PT_GNU_RELRO) read_only_end = segment->p_vaddr + segment->p_memsz;
        if (segment->p_type != PT_LOAD) continue;
        end = segment->p_vaddr + segment->p_memsz;
        writable = segment->p_flags & PF_W ? segment->p_vaddr : end;
    }
    writable = std::min(std::max(writable, read_only_end), end);
    library.image = {library.base, end};
    library.variables = {library.base + writable, end - writable};
    return 1;
}

}  // namespace

extern "C" {

Library* ascdist_adopt(void* handle) {
    link_map* map;
    dlinfo(handle, RTLD_DI_LINKMAP, &map);
    auto* library = new Library{map->l_addr};
    dl_iterate_phdr(find_segments, library);
    library->pristine.assign(library->variables.data(), library->variables.data() + library->variables.size);
    return library;
}

uintptr_t ascdist_base(Library* library) { return library->base; }

// `entry` and `kernel` are offsets into the library. Returns null if there is no memory for a stack.
Fiber* ascdist_create(Library* library, uintptr_t entry, uintptr_t kernel, const char* arguments, size_t size) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
    void* memory = mmap(nullptr, kStackBytes + 2 * kGuardBytes, PROT_NONE, flags, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
    auto* fiber = new Fiber;
    fiber->library = library;
    fiber->stack = {uintptr_t(memory) + kGuardBytes, kStackBytes};
    mprotect(fiber->stack.data(), kStackBytes, PROT_READ | PROT_WRITE);
    fiber->variables = library->pristine;
    fiber->entry = reinterpret_cast<decltype(fiber->entry)>(library->base + entry);
    fiber->kernel = library->base + kernel;
    const size_t free_bytes = (kStackBytes - size) & ~size_t(63);
    fiber->arguments = static_cast<char*>(memcpy(fiber->stack.data() + free_bytes, arguments, size));
    fiber->thread = pthread_self();

    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {fiber->stack.data(), 0, free_bytes};
    makecontext(&context, run_fiber, 0);
    count_fibers(+1);
    switches = switches + 1;
    current = fiber;
    if (!_setjmp(fiber->python_side)) setcontext(&context);
    current = nullptr;
    return fiber;
}

// Returns the key of the message in the mailbox, or 0 once the kernel has returned.
uint64_t ascdist_resume(Fiber* fiber) {
    take_variables(fiber);
    switches = switches + 1;
    current = fiber;
    if (!_setjmp(fiber->python_side)) _longjmp(fiber->kernel_side, 1);
    current = nullptr;
    return fiber->has_returned ? 0 : fiber->mailbox.key;
}

void ascdist_destroy(Fiber* fiber) {
    if (fiber->library->owner == fiber) fiber->library->owner = nullptr;
    munmap(fiber->stack.data() - kGuardBytes, kStackBytes + 2 * kGuardBytes);
    delete fiber;
    count_fibers(-1);
}
}
