// All that a function includes: a subscriber that is loaded into a running graph. docs/functions.md
// is the guide.
#pragma once

#include <memory>
#include <string>
#include <type_traits>

#include "weir/module.hh"
#include "weir/monitor.hh"

namespace weir::engine {

/// Carries values from a function to the function that replaces it. Both use the same method, `void
/// carry(weir::Handover &)`: in the old code it saves the values, and in the new code it restores
/// them.
class Handover {
  public:
    /// Saves or restores an integer, a `bool`, an enumeration, a floating-point number or a
    /// `std::string`. In the replacement, `value` changes only if the old code saved a value of the
    /// same kind under this name, and that value fits its type.
    template <typename T>
    void keep(std::string_view name, T &value) {
        if constexpr (std::is_same_v<T, std::string>) {
            text(name, value);
        } else if constexpr (std::is_enum_v<T>) {
            auto plain = static_cast<std::underlying_type_t<T>>(value);
            keep(name, plain);
            value = static_cast<T>(plain);
        } else if constexpr (std::is_floating_point_v<T>) {
            double wide = value;
            real(name, wide);
            value = static_cast<T>(wide);
        } else {
            static_assert(std::is_integral_v<T>, "only numbers and std::string outlast their code");
            Integer wide = value; // NOLINT(bugprone-signed-char-misuse): its sign is meant
            integer(name, wide);
            if (static_cast<T>(wide) == wide)
                value = static_cast<T>(wide);
        }
    }

  protected:
    /// Holds any signed or unsigned value.
    using Integer = __int128_t;

    ~Handover() = default;
    virtual void integer(std::string_view name, Integer &value) = 0;
    virtual void real(std::string_view name, double &value) = 0;
    virtual void text(std::string_view name, std::string &value) = 0;
};

/// What `WEIR_FUNCTION` tells the host of a class. The calls that the class has no use for are null.
struct FunctionType {
    std::unique_ptr<Subscriber> (*make)(const Options &) = nullptr;
    /// Its `static constexpr EventSet events`, if it has one.
    EventSet events;
    /// Calls the class's own `carry` method.
    void (*carry)(Subscriber &, Handover &) = nullptr;
    /// Calls a flow's `Context::carry` and destroys the context. False if there is none.
    bool (*give)(Subscriber &, uint32_t slot, Handover &) = nullptr;
    /// Makes a flow's context, and calls its `carry`.
    void (*take)(Subscriber &, uint32_t slot, Handover &) = nullptr;

    template <typename Class>
    static constexpr FunctionType of() {
        static_assert(std::is_base_of_v<Subscriber, Class>, "a function is a weir::Subscriber");
        FunctionType type;
        type.make = [](const Options &options) -> std::unique_ptr<Subscriber> {
            if constexpr (std::is_constructible_v<Class, const Options &>)
                return std::make_unique<Class>(options);
            else
                return std::make_unique<Class>();
        };
        if constexpr (has<Events, Class>(0))
            type.events = Class::events;
        if constexpr (has<Carry, Class>(0))
            type.carry = [](Subscriber &self, Handover &handover) {
                static_cast<Class &>(self).carry(handover);
            };
        if constexpr (has<ContextCarry, Class>(0)) {
            type.give = [](Subscriber &self, uint32_t slot, Handover &handover) {
                auto &contexts = contexts_of(static_cast<Class &>(self));
                auto *context = contexts.find(slot);
                if (!context)
                    return false;
                try {
                    context->carry(handover);
                } catch (...) {
                    contexts.erase(slot); // or the slot's next flow would be given it
                    throw;
                }
                contexts.erase(slot);
                return true;
            };
            type.take = [](Subscriber &self, uint32_t slot, Handover &handover) {
                contexts_of(static_cast<Class &>(self))[slot].carry(handover);
            };
        }
        return type;
    }

  private:
    template <typename Context>
    static Contexts<Context> &contexts_of(Monitor<Context> &monitor) {
        return const_cast<Contexts<Context> &>(monitor.contexts());
    }

    // These detect a member by its name alone, so that a member of the wrong type is a compile
    // error and is not silently ignored.
    template <typename Class>
    using Events = decltype(&Class::events);
    template <typename Class>
    using Carry = decltype(&Class::carry);
    template <typename Class>
    using ContextCarry =
        Carry<std::remove_reference_t<decltype(contexts_of(std::declval<Class &>())[0])>>;

    template <template <typename> class Member, typename Class, typename = Member<Class>>
    static constexpr bool has(int) {
        return true;
    }
    template <template <typename> class Member, typename Class>
    static constexpr bool has(long) {
        return false;
    }
};

} // namespace weir::engine

/// Makes this file a function. Write it once, outside any namespace, and no `WEIR_MODULE`.
#define WEIR_FUNCTION(Class)                                                                       \
    WEIR_MODULE;                                                                                   \
    WEIR_EXPORT const weir::FunctionType weir_function = weir::FunctionType::of<Class>()
