// The runtime under the user's `main`, which is a process of its own. It talks to ascdist/ascendc/process.py.
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

#include "common.h"

namespace {

// What Python may ask for while the program waits. `Reply` ends the wait.
enum class Order : uint64_t { Reply, Read, Write, Measure };

struct Request {
    Order order;
    char* address;
    size_t size;
};

int channel;
itimerval patience;
pthread_mutex_t turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

inline void on_access(const volatile void*, size_t, bool) {}

template <typename Transfer, typename Data>
void transfer_all(Transfer transfer, Data* data, size_t size) {
    for (auto* next = (char*)data; size;) {
        const ssize_t done = transfer(channel, next, size);
        if (done < 0 && errno == EINTR) continue;
        // Python has gone, or the program has freed a buffer that a copy still needs.
        if (done <= 0) signal(SIGSEGV, SIG_DFL), raise(SIGSEGV);
        next += done, size -= done;
    }
}

void exchange(Message& message) {
    pthread_mutex_lock(&turn);
    message.frames = backtrace(reinterpret_cast<void**>(message.frame), Message::kFrames);
    set_key(message);
    transfer_all(write, &message, sizeof message);
    for (Request request;;) {
        transfer_all(read, &request, sizeof request);
        if (request.order == Order::Reply) break;
        if (request.order == Order::Read) transfer_all(write, request.address, request.size);
        if (request.order == Order::Write) transfer_all(read, request.address, request.size);
        if (request.order == Order::Measure) {
            const size_t size = strlen(request.address);
            transfer_all(write, &size, sizeof size);
        }
    }
    transfer_all(read, message.reply, sizeof message.reply);
    setitimer(ITIMER_VIRTUAL, &patience, nullptr);
    pthread_mutex_unlock(&turn);
}

void on_signal(int signal, siginfo_t* info, void* context) {
    static Message message;
    begin(message, signal == SIGVTALRM ? "host.stayed_silent($0)" : "host.crashed($0, $1, $2)");
    put_number(message, registers_of(context).pc);
    if (signal != SIGVTALRM) put_number(message, signal), put_number(message, uintptr_t(info->si_addr));
    exchange(message);
    _exit(1);
}

// Before the program's own initialisers, which may call acl or crash.
__attribute__((constructor(101))) void connect() {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    channel = atoi(getenv("ASCDIST_CHANNEL"));
    fcntl(channel, F_SETFD, FD_CLOEXEC);
    const long microseconds = atol(getenv("ASCDIST_SILENT_MICROSECONDS"));
    patience.it_value = {microseconds / 1'000'000, microseconds % 1'000'000};
    setvbuf(stdout, nullptr, _IOLBF, 0);
    void* frame;
    backtrace(&frame, 1);  // Its first call loads the unwinder, which a crash handler could not do.
    ensure_signal_stack();
    for (int signal : kCrashSignals) handle(signal, on_signal, SA_ONSTACK);
    handle(SIGVTALRM, on_signal, 0);
    setitimer(ITIMER_VIRTUAL, &patience, nullptr);
}

}  // namespace

extern "C" {

bool ascdist_is_host() noexcept { return true; }

void ascdist_lend(uint64_t) noexcept {}

void ascdist_send(Message* message) noexcept {
    fflush(stdout);
    exchange(*message);
}

[[noreturn]] void __real_exit(int status);

void __wrap_exit(int status) {
    Message message;
    begin(message, "host.exits($0)");
    put_number(message, status & 0xff);
    ascdist_send(&message);
    __real_exit(status);
}
}
