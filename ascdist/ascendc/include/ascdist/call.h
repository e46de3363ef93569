// One scheme for every forwarded call. Headers do not use it by hand: ascdist/ascendc/forwarding.py writes the calls.
#pragma once
#include "ascdist/numbers.h"
#include "ascdist/wire.h"

namespace ascdist {

// Stands for a type among the arguments.
template <typename T> struct Type {};

// A Python object that lasts for the block. It is `None` until it is given one.
struct Object {
    uint64_t handle = 0;
};

// Several results, from a Python tuple.
template <int kCount>
struct Integers {
    static_assert(kCount <= Message::kReplyWords);
    int64_t at[kCount];
};

// `count` elements of the kernel's own memory, which arrive as a list.
template <typename T>
struct Elements {
    const T* first;
    uint64_t count;
};
template <typename T, typename Count> Elements(const T*, Count) -> Elements<T>;

// A class crosses to Python if it has `ascdist_put`, and comes back if it has `ascdist_result` and `ascdist_take`.
class Call {
public:
    template <typename... Arguments>
    explicit Call(const char* expression, const Arguments&... arguments) noexcept {
        message_.items = 0;
        Expression(expression, arguments...);
    }

    template <typename... Arguments>
    void Expression(const char* expression, const Arguments&... arguments) noexcept {
        Add(Node::Expression, expression);
        (Put(arguments), ...);
    }

    void Add(Node node, const char* text, uint64_t word = 0) noexcept { ascdist_put(&message_, node, text, word); }

    void Send() noexcept { ascdist_send(&message_); }

    template <typename R>
    R As() noexcept {
        if constexpr (std::is_pointer_v<R>) return reinterpret_cast<R>(*Ask("pointer"));
        else if constexpr (std::is_same_v<R, bool>) return *Ask("uint64");
        else if constexpr (kTypeName<R> != nullptr) return Reinterpret<R>(Unsigned<sizeof(R)>(*Ask(kTypeName<R>)));
        else if constexpr (std::is_same_v<R, Object>) return {*Ask("object")};
        else if constexpr (requires { R::ascdist_result; }) return R::ascdist_take(Ask(R::ascdist_result));
        else return *reinterpret_cast<const R*>(Ask("integers"));
    }

    template <typename R>
    operator R() noexcept { return As<R>(); }

private:
    const uint64_t* Ask(const char* result) noexcept {
        Add(Node::Result, result);
        Send();
        return message_.reply;
    }

    template <typename T>
    void Put(const T& value) noexcept {
        using Plain = std::remove_cv_t<T>;
        if constexpr (requires { value.ascdist_put(*this); }) {
            value.ascdist_put(*this);
        } else if constexpr (std::is_array_v<T> && !std::is_convertible_v<T, const char*>) {
            Add(Node::List, "", std::extent_v<T>);
            for (const auto& element : value) Put(element);
        } else if constexpr (std::is_null_pointer_v<T>) {
            Add(Node::Expression, "None");
        } else if constexpr (std::is_array_v<T> || std::is_same_v<Plain, const char*>) {
            Add(Node::String, "", uint64_t(value));
        } else if constexpr (std::is_pointer_v<T>) {
            Expression("bindings.pointers.tensor_at($0, $1)", uint64_t(value), Type<std::remove_pointer_t<T>>{});
        } else if constexpr (std::is_enum_v<T> && requires { ascdist_enumeration(value); }) {
            Add(Node::Member, ascdist_enumeration(value), uint64_t(value));
        } else if constexpr (std::is_same_v<Plain, bool>) {
            Add(Node::Value, "bool", value);
        } else {
            static_assert(kTypeName<Plain> != nullptr, "this type has no Python counterpart");
            Add(Node::Value, kTypeName<Plain>, Reinterpret<Unsigned<sizeof(T)>>(Plain(value)));
        }
    }

    template <typename T>
    void Put(Type<T>) noexcept {
        constexpr const char* name = kTypeName<std::remove_cv_t<T>>;
        Add(Node::Type, name ? name : "uint8");
    }

    template <typename T>
    void Put(Elements<T> elements) noexcept {
        Add(Node::List, "", elements.count);
        for (uint64_t n = 0; n < elements.count; ++n) Put(elements.first[n]);
    }

    void Put(Object object) noexcept { Expression("peer.objects[$0]", object.handle); }

    Message message_;
};

}  // namespace ascdist
