#include "output/eve/eve_transactions.hh"

namespace weir::output {
namespace {

/// Writes fields under their dotted EVE names. A nested object is opened at its first value, so
/// that one without values is left out.
class EveFields final : public FieldValue {
  public:
    explicit EveFields(JsonWriter json) : _json(json) {}

    void add(const FieldSpec &field, const Transaction &transaction) {
        _field = &field;
        field.get(transaction, *this);
        if (_field && !field.eve_default.empty())
            text(field.eve_default);
    }
    void finish() { enter({}); }

    void number(uint64_t value) override { _json.number(next_name(), value); }
    void flag(bool value) override {
        if (value || keeps_empty())
            _json.flag(next_name(), value);
    }
    void text(std::string_view value) override {
        if (!value.empty() || keeps_empty())
            _json.text(next_name(), value);
    }
    FieldValue &member(std::string_view name) override {
        _member = name;
        return *this;
    }

  private:
    void open(Nesting nesting) override {
        nesting == Nesting::list ? _json.open_array(next_name()) : _json.open_object(next_name());
    }
    void close(Nesting nesting) override {
        nesting == Nesting::list ? _json.close_array() : _json.close_object();
    }

    bool keeps_empty() const { return !_field || _field->is_logged_if_empty; }

    std::string_view next_name() {
        if (!_field)
            return std::exchange(_member, {});
        const std::string_view path = std::exchange(_field, nullptr)->eve_name;
        const size_t name_at = path.rfind('.') + 1;
        if (name_at != 0 || !_open.empty())
            enter(path.substr(0, name_at));
        return path.substr(name_at);
    }

    /// Closes and opens objects until exactly those of `prefix` are open.
    void enter(std::string_view prefix) {
        while (prefix.substr(0, _open.size()) != _open) {
            _json.close_object();
            _open = _open.substr(0, _open.rfind('.', _open.size() - 2) + 1);
        }
        while (_open.size() < prefix.size()) {
            const size_t dot = prefix.find('.', _open.size());
            _json.open_object(prefix.substr(_open.size(), dot - _open.size()));
            _open = prefix.substr(0, dot + 1);
        }
    }

    JsonWriter _json;
    const FieldSpec *_field = nullptr; ///< null once its value has begun
    std::string_view _member;
    std::string_view _open; ///< the names of the open objects, with a dot after each
};

void add_some_fields(JsonWriter json, const Schema &schema, const Transaction &transaction,
                     bool is_beside) {
    EveFields fields(json);
    for (const FieldSpec &field : schema.fields)
        if (!field.eve_name.empty() && field.is_logged_beside == is_beside)
            fields.add(field, transaction);
    fields.finish();
}

} // namespace

void add_eve_fields(JsonWriter json, const Schema &schema, const Transaction &transaction) {
    add_some_fields(json, schema, transaction, false);
}

void add_eve_objects(JsonWriter json, const Schema &schema, const Transaction &transaction) {
    json.open_object(schema.event_type());
    add_eve_fields(json, schema, transaction);
    json.close_object();
    add_some_fields(json, schema, transaction, true);
}

void EveTransactionWriter::handle(const Event &event, Control &control) {
    const auto *transaction = event.detail_as<Transaction>();
    if (!transaction || !transaction->schema || (_only_logged && !transaction->is_logged))
        return;
    const auto write = [&](const Transaction &record) {
        const Schema &schema = *transaction->schema;
        begin(event, control, schema.event_type(), record.orientation);
        if (record.tx_id)
            json().number("tx_id", *record.tx_id);
        if (record.carrier)
            add_eve_objects(json(), *record.carrier->schema, *record.carrier);
        add_eve_objects(json(), schema, record);
        finish();
    };
    transaction->for_each_record(std::cref(write));
}

} // namespace weir::output
