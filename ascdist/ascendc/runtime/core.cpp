// The runtime under a kernel: its loads and stores, and the few C library calls that it may make.
//
// The window holds no memory of the chip. Before a load, Python's answer is put where the load will find it; after
// a store, the bytes are taken from there to Python. So raw pointers see the scalar cache just as `GetValue` does.
#include <stdarg.h>
#include <stdio.h>

#include <algorithm>
#include <string>

#include "fiber.h"

namespace {

constexpr Range kWindow = {ascdist::kWindow, ascdist::kWindowBytes};
constexpr size_t kMostOpenRanges = 64;

// The window is closed except where a hook has just opened it, so an access that has no hook crashes and is reported.
std::vector<Range> open_ranges;

bool map_closed(Range range, int placement) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | placement;
    return mmap(range.data(), range.size, PROT_NONE, flags, -1, 0) == range.data();
}

void close_window() {
    for (Range range : open_ranges) map_closed(range, MAP_FIXED);
    open_ranges.clear();
}

void show(Range bytes, const Bytes& values) {
    auto is_open = [bytes](Range range) { return range.holds(bytes.start, bytes.size); };
    if (std::none_of(open_ranges.begin(), open_ranges.end(), is_open)) {
        const uintptr_t page = getpagesize(), start = bytes.start & -page;
        open_ranges.push_back({start, ((bytes.start + bytes.size + page - 1) & -page) - start});
        mprotect(open_ranges.back().data(), open_ranges.back().size, PROT_READ | PROT_WRITE);
    }
    memcpy(bytes.data(), values.data(), bytes.size);
}

bool is_lent(uintptr_t address) { return std::count(std::begin(current->lent), std::end(current->lent), address); }

// Sends `expression` for each scalar of the range, with its address, its size and its bits, and keeps the replies.
void for_each_scalar(Message& message, const char* expression, Range bytes, char* values) {
    const bool is_scalar = bytes.size <= 8 && !(bytes.size & (bytes.size - 1));
    for (size_t done = 0, size; done < bytes.size; done += size) {
        const uintptr_t address = bytes.start + done;
        for (size = is_scalar ? bytes.size : 8; !is_scalar && (address % size || done + size > bytes.size);) size /= 2;
        uint64_t bits = 0;
        memcpy(&bits, values + done, size);
        begin(message, expression);
        put_number(message, address), put_number(message, size), put_number(message, bits);
        ascdist_put(&message, Node::Result, "uint64", 0);
        deliver(message);
        memcpy(values + done, message.reply, size);
    }
}

Bytes load(Range bytes) {
    Message message;
    locate(message);
    Bytes values(bytes.size);
    const char* expression = is_lent(bytes.start) ? "bindings.pointers.load($0, $1, $2)"  //
                                                  : "RAW bindings.pointers.load($0, $1, $2)";
    for_each_scalar(message, expression, bytes, values.data());
    return values;
}

void store(Message& message, Range bytes, Bytes values) {
    const char* expression = is_lent(bytes.start) ? "bindings.pointers.store($0, $1, $2)"  //
                                                  : "RAW bindings.pointers.store($0, $1, $2)";
    for_each_scalar(message, expression, bytes, values.data());
}

void finish_store() {
    const Range bytes = current->store.bytes;
    if (!bytes.size) return;
    current->store.bytes = {};
    store(current->store.message, bytes, Bytes(bytes.data(), bytes.data() + bytes.size));
}

void before_store(Range bytes) {
    finish_store();
    if (open_ranges.size() > kMostOpenRanges) close_window();
    Store& next = current->store;
    locate(next.message);
    // A store to a bit-field keeps the bits around it, which it reads with no hook.
    next.before.assign(bytes.size, 0);
    for_each_scalar(next.message, "bindings.pointers.peek($0, $1, $2)", bytes, next.before.data());
    show(bytes, next.before);
    next.bytes = bytes;
    next.passed_a_load = false;
}

void before_load(Range bytes) {
    // For `*a = *b` on a struct, both hooks come before the copy: a store that has changed nothing may be yet to come.
    Store& last = current->store;
    const bool may_be_a_copy = last.bytes.size == bytes.size && !last.passed_a_load &&
                               !memcmp(last.bytes.data(), last.before.data(), bytes.size);
    if (!may_be_a_copy) finish_store();
    if (open_ranges.size() > kMostOpenRanges) close_window();
    const Bytes values = load(bytes);
    if (may_be_a_copy) {
        last.passed_a_load = true;
        show(last.bytes, last.before);
    }
    show(bytes, values);
}

// For calls from which the kernel does not come back.
template <typename Put>
[[noreturn]] void stop(const char* expression, Put put_arguments) {
    Message message;
    begin(message, expression);
    put_arguments(message);
    ascdist_send(&message);
    __builtin_trap();
}

// Keeps a kernel out of the process that runs it. It may read constants of the C library.
void check_own(Range bytes, bool is_write) {
    const Library& library = *current->library;
    if (!bytes.size || current->stack.holds(bytes.start, bytes.size)) return;
    if ((is_write ? library.variables : library.image).holds(bytes.start, bytes.size)) return;
    Dl_info owner;
    if (!is_write && dladdr(bytes.data(), &owner)) return;
    stop("bindings.faults.strayed($0, $1)", [=](Message& m) { put_number(m, bytes.start), put_number(m, is_write); });
}

__attribute__((noinline)) void on_far_access(Range bytes, bool is_write) {
    if (!kWindow.holds(bytes.start, bytes.size)) return check_own(bytes, is_write);
    if (bytes.size) is_write ? before_store(bytes) : before_load(bytes);
}

inline void on_access(const volatile void* address, size_t size, bool is_write) {
    if (!current->stack.holds(uintptr_t(address), size)) on_far_access({uintptr_t(address), size}, is_write);
}

Bytes read_anywhere(const void* source, size_t size) {
    const Range bytes = {uintptr_t(source), size};
    if (kWindow.holds(bytes.start)) return finish_store(), load(bytes);
    check_own(bytes, false);
    return Bytes(bytes.data(), bytes.data() + size);
}

// The compiler may announce a large assignment with a hook, and then make it with `memcpy` or `memset`.
void forget_announced(void* destination, size_t size) {
    Range& announced = current->store.bytes;
    if (announced.data() == destination && announced.size == size) announced = {};
}

void* write_anywhere(void* destination, const Bytes& values) {
    const Range bytes = {uintptr_t(destination), values.size()};
    if (!kWindow.holds(bytes.start)) return check_own(bytes, true), memcpy(destination, values.data(), bytes.size);
    finish_store();
    Message message;
    locate(message);
    store(message, bytes, values);
    return destination;
}

int print(const char* format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    std::string text(std::max(vsnprintf(nullptr, 0, format, arguments), 0), '\0');
    vsnprintf(text.data(), text.size() + 1, format, again);
    va_end(again);
    Message message;
    begin(message, "print($0, end='')");
    put_string(message, text.c_str());
    ascdist_send(&message);
    return text.size();
}

}  // namespace

extern "C" {

bool ascdist_reserve_window() { return map_closed(kWindow, MAP_FIXED_NOREPLACE); }

bool ascdist_is_host() noexcept { return false; }

void ascdist_lend(uint64_t address) noexcept { current->lent[current->lendings++ % std::size(current->lent)] = address; }

void ascdist_send(Message* message) noexcept {
    finish_store();
    close_window();
    locate(*message);
    deliver(*message);
}

// The linker sends a kernel's calls of the C library here (`--wrap`).

void* __wrap_memmove(void* destination, const void* source, size_t size) {
    forget_announced(destination, size);
    return write_anywhere(destination, read_anywhere(source, size));
}

void* __wrap_memcpy(void* destination, const void* source, size_t size) { return __wrap_memmove(destination, source, size); }

void* __wrap_memset(void* destination, int value, size_t size) {
    forget_announced(destination, size);
    if (!kWindow.holds(uintptr_t(destination), size)) check_own({uintptr_t(destination), size}, true);
    return write_anywhere(destination, Bytes(size, value));
}

int __wrap_printf(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int size = print(format, arguments);
    va_end(arguments);
    return size;
}

int __wrap_puts(const char* text) { return __wrap_printf("%s\n", text); }

int __wrap_putchar(int character) { return __wrap_printf("%c", character), character; }

void __wrap_abort() { stop("bindings.faults.called('abort')", [](Message&) {}); }

void __wrap_exit(int) { stop("bindings.faults.called('exit')", [](Message&) {}); }

void __wrap__exit(int status) { __wrap_exit(status); }

void __wrap__Exit(int status) { __wrap_exit(status); }

void __wrap_quick_exit(int status) { __wrap_exit(status); }

void __wrap___assert_fail(const char* condition, const char*, unsigned, const char*) {
    stop("bindings.faults.failed_assertion($0)", [=](Message& message) { put_string(message, condition); });
}
}
