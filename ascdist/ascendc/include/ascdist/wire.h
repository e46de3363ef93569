// What crosses between C++ and Python. ascdist/ascendc/wire.py reads the same layout.
#pragma once
#include <stddef.h>
#include <stdint.h>

namespace ascdist {

// Device pointers lie in a window of the address space: GM first, then 4 GiB for each local memory, so that the
// low 32 bits of a local pointer are its offset, as on the chip.
constexpr uint64_t kWindow = 0x600000000000;
constexpr uint64_t kLocalWindow = kWindow + (1ull << 40);
constexpr uint64_t kWindowBytes = (1ull << 40) + (16ull << 32);

// One node of a Python expression, in prefix order.
enum class Node : uint64_t {
    Expression,  // `text`, with $0, $1, ... standing for the nodes that follow
    Value,       // `word` holds the bits of a `text`
    Type,        // the element type named `text`
    Member,      // `word` is a value of the enumeration `text`
    String,      // `word` points at characters
    List,        // the next `word` nodes
    Result,      // last, if the caller wants a `text` back
};

struct Item {
    uint64_t word;
    const char* text;
    Node node;
};

struct Message {
    static constexpr int kItems = 160, kFrames = 64, kReplyWords = 8;
    uint64_t key;  // the same for all calls with one stack and one shape
    uint64_t reply[kReplyWords];
    uint32_t items, frames;
    Item item[kItems];
    uintptr_t frame[kFrames];  // return addresses, innermost first
};

}  // namespace ascdist

// Defined twice: in runtime/core.cpp for kernels and in runtime/host.cpp for `main`.
extern "C" {
void ascdist_put(ascdist::Message*, ascdist::Node, const char* text, uint64_t word) noexcept;
void ascdist_send(ascdist::Message*) noexcept;
bool ascdist_is_host() noexcept;
// Marks an address as given out by a tensor, so that an access to it does not count as one through a raw pointer.
void ascdist_lend(uint64_t address) noexcept;
}
