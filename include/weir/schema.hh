// The one description of a protocol's events and fields. Expressions, logs, rules and the reference
// all read it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "weir/event.hh"
#include "weir/fields.hh"
#include "weir/rule_keyword.hh"

namespace weir::engine {

class Subscriber;
class FieldValue;
struct Schema;

/// The base of what comes with a protocol's events: a message, or a request with its response.
struct Transaction : Detail {
    /// These three are set when the event is raised.
    const Schema *schema = nullptr;
    const Subscriber *source = nullptr;
    bool is_logged = true; ///< see `Schema::logged_event`

    /// Its number in its flow, which a record has as `tx_id`.
    std::optional<uint64_t> tx_id;
    /// A record's `src_ip` is the end that sends in this direction.
    Direction orientation = to_server;
    /// The transaction of another schema that it came in, as a file comes in an HTTP response. Its
    /// record has that one's object too.
    const Transaction *carrier = nullptr;
    /// The nested stream that will carry the body of this message, if one follows. Rules read the
    /// message and that stream together. See `EventSpec::has_body`.
    StreamId body_stream = own_stream;

    /// Calls `write` once for each log record that it gives. Most give one.
    virtual void for_each_record(const std::function<void(const Transaction &)> &write) const {
        write(*this);
    }
    /// The `tx_id` of an alert about it.
    virtual std::optional<uint64_t> id_in_alert() const { return tx_id; }
    /// Gives the members of its object in an alert, and returns true, if they differ from those in
    /// its own record.
    virtual bool describe_in_alert(FieldValue & /*object*/) const { return false; }
};

/// Takes the value of one field.
class FieldValue {
  public:
    virtual void number(uint64_t value) = 0;
    virtual void flag(bool value) = 0;
    /// Any bytes, which are borrowed for the call.
    virtual void text(std::string_view value) = 0;

    /// `fill` gives the items of the list, one after another.
    template <typename Fill>
    void list(Fill &&fill) {
        nest(Nesting::list, fill);
    }
    /// Gives a list of these texts, or nothing if there are none.
    template <typename Texts>
    void texts(const Texts &items) {
        if (!items.empty())
            list([&] {
                for (const auto &item : items)
                    text(item);
            });
    }
    /// `fill` gives each member of the object, as in `member("ttl").number(60)`.
    template <typename Fill>
    void object(Fill &&fill) {
        nest(Nesting::object, fill);
    }
    /// The name must need no escaping.
    virtual FieldValue &member(std::string_view /*name*/) { return *this; }

  protected:
    enum class Nesting : uint8_t { list, object };

    ~FieldValue() = default;
    virtual void open(Nesting) {}
    virtual void close(Nesting) {}

  private:
    template <typename Fill>
    void nest(Nesting nesting, Fill &fill) {
        open(nesting);
        fill();
        close(nesting);
    }
};

/// Passes a field's value on under the field's name.
class NamedValue final : public FieldValue {
  public:
    NamedValue(std::string_view name, Fields &out) : _name(name), _out(out) {}

    void number(uint64_t value) override { given().number(_name, value); }
    void flag(bool value) override { given().flag(_name, value); }
    void text(std::string_view value) override { given().text(_name, value); }
    bool was_given() const { return _was_given; }

  private:
    Fields &given() {
        _was_given = true;
        return _out;
    }

    std::string_view _name;
    Fields &_out;
    bool _was_given = false;
};

/// A `structure` is a list or an object. Only records have those.
enum class FieldType : uint8_t { number, flag, text, structure };

/// Make one with `field` or `structured_field`, and adjust it with the member functions.
struct FieldSpec {
    std::string_view name; ///< in expressions and in `FlowLog(WITH ...)`
    FieldType type;
    std::string_view meaning; ///< a sentence for the reference
    /// Computes the value. It gives nothing if the transaction lacks the field.
    std::function<void(const Transaction &, FieldValue &)> get;
    std::string_view eve_name = name;
    std::vector<RuleKeyword> buffers = {}; ///< the keywords under which rules search it
    std::string_view eve_default = {};
    bool is_in_flow_record = false;
    bool is_logged_if_empty = false;
    bool is_logged_beside = false;

    /// Its name in an EVE record, if that differs. Dots nest it, as in `ja3.hash`, and the fields
    /// of one nested object must follow each other in the table.
    FieldSpec logged_as(std::string_view path) && { return set(&FieldSpec::eve_name, path); }
    /// As `logged_as`, but the path starts at the top of the record and not in the protocol's object,
    /// as `email.from` does in a record of SMTP.
    FieldSpec logged_beside(std::string_view path) && {
        is_logged_beside = true;
        return set(&FieldSpec::eve_name, path);
    }
    FieldSpec not_logged() && { return set(&FieldSpec::eve_name, std::string_view()); }
    /// Records leave out empty text and false flags, unless this is called.
    FieldSpec logged_if_empty() && { return set(&FieldSpec::is_logged_if_empty, true); }
    /// The text that a record has when the transaction lacks the field.
    FieldSpec logged_if_absent(std::string_view text) && {
        return set(&FieldSpec::eve_default, text);
    }
    /// `FlowLog(WITH ...)` writes its latest value.
    FieldSpec in_flow_record() && { return set(&FieldSpec::is_in_flow_record, true); }
    /// Lets rules search it, as in `as_buffer({{"tls.sni", "tls_sni"}, {client_hello}})`. The field
    /// is a text, or a list of texts of which any one may match. No option holds on a buffer that
    /// the transaction lacks, not even a negated one, whereas an empty text is a buffer of no bytes.
    FieldSpec as_buffer(RuleKeyword keyword) && {
        buffers.push_back(std::move(keyword));
        return std::move(*this);
    }

  private:
    template <typename Value>
    FieldSpec set(Value FieldSpec::*member, Value value) {
        this->*member = value;
        return std::move(*this);
    }
};

/// A field of the transactions of type `T`. `get` is a function of a `const T &`, or a pointer to a
/// member. It gives a `bool`, an integer or text, or a `std::optional` of one of those.
template <typename T, typename Get>
FieldSpec field(std::string_view name, std::string_view meaning, Get get) {
    using Value = typename decltype(std::optional(std::invoke(get, std::declval<T>())))::value_type;
    constexpr FieldType type = std::is_same_v<Value, bool> ? FieldType::flag
                               : std::is_integral_v<Value> ? FieldType::number
                                                           : FieldType::text;
    return {name, type, meaning, [get](const Transaction &transaction, FieldValue &out) {
                const std::optional<Value> value =
                    std::invoke(get, static_cast<const T &>(transaction));
                if (!value)
                    return;
                if constexpr (type == FieldType::flag)
                    out.flag(*value);
                else if constexpr (type == FieldType::number)
                    out.number(*value);
                else
                    out.text(*value);
            }};
}

/// A field that is a list or an object, which `write(const T &, FieldValue &)` gives.
template <typename T, typename Write>
FieldSpec structured_field(std::string_view name, std::string_view meaning, Write write) {
    return {name, FieldType::structure, meaning,
            [write](const Transaction &transaction, FieldValue &out) {
                write(static_cast<const T &>(transaction), out);
            }};
}

struct EventSpec {
    enum Kind : uint8_t {
        message,      ///< it is raised with a transaction
        stream,       ///< it is a nested stream, and is raised for each piece of that
        opens_stream, ///< it is raised once, and elements that read streams get what follows
    };

    std::string_view name;
    std::string_view meaning; ///< a sentence for the reference
    Kind kind = message;
    /// Its subscribers may be there to stop what they find. While it has any, an inline chain
    /// blocks the flows that the parser cannot read as their receiver will.
    bool is_inspected = false;
    /// Who sends it: `to_server` for a client's message. Rules read only events that say so.
    std::optional<Direction> sender = {};
    /// Its transactions may name a `Transaction::body_stream`.
    bool has_body = false;
};

struct Schema {
    static constexpr uint32_t every_event = UINT32_MAX;

    /// It has only letters, digits and underscores.
    std::string_view name;
    std::string_view meaning; ///< a sentence for the reference
    std::vector<EventSpec> events;
    std::vector<FieldSpec> fields;
    /// The event whose transactions ProtocolLog writes when it names the protocol as a whole.
    uint32_t logged_event = every_event;
    /// The rule keywords that are not buffers.
    std::vector<TestSpec> tests = {};
    /// The `event_type` of its records and the name of their object, if that is not `name`.
    std::string_view record_type = {};

    std::string_view event_type() const { return record_type.empty() ? name : record_type; }
    bool is_logged(uint32_t event) const {
        return logged_event == every_event || logged_event == event;
    }
    std::vector<std::string> event_names() const;
    /// The fields that an expression can name.
    std::vector<std::string> field_names() const;
    /// Null if there is none of this name.
    const FieldSpec *find_field(std::string_view wanted) const;
    /// Null if no field is the rule buffer of this name.
    const FieldSpec *find_buffer(std::string_view keyword, Dialect dialect) const;
    /// Gives the field that `out` asks for, or else those of a flow's record. Returns whether the
    /// transaction had any of them.
    bool describe(const Transaction &transaction, Fields &out) const;
    /// Its section of the reference, in Markdown.
    std::string reference() const;
};

} // namespace weir::engine
