#include "output/eve/eve_transactions.hh"

#include <algorithm>

#include "output/eve/stats_names.hh"
#include "output/nested_names.hh"

namespace weir::output {
namespace {

/// Writes fields under their dotted EVE names. A nested object is opened at its first value, so
/// that one without values is left out.
class EveFields final : public FieldValue {
  public:
    EveFields(JsonWriter json, Passwords passwords) : _json(json), _passwords(passwords) {}

    void add(const FieldSpec &field, const Transaction &transaction) {
        _field = &field;
        field.get(transaction, *this);
        if (_field && !field.eve_default.empty())
            text(field.eve_default);
    }
    void finish() { _names.leave(); }

    void number(uint64_t value) override { _json.number(next_name(), value); }
    void flag(bool value) override {
        if (value || keeps_empty())
            _json.flag(next_name(), value);
    }
    void text(std::string_view value) override {
        if (!value.empty() || keeps_empty())
            add_traffic_text(_json, next_name(), value, _passwords);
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
        return _names.enter(std::exchange(_field, nullptr)->eve_name);
    }

    JsonWriter _json;
    Passwords _passwords;
    const FieldSpec *_field = nullptr; ///< null once its value has begun
    std::string_view _member;
    NestedNames _names{_json};
};

void add_some_fields(JsonWriter json, const Schema &schema, const Transaction &transaction,
                     bool is_beside, Passwords passwords, const OmittedFields &omitted = {}) {
    EveFields fields(json, passwords);
    for (const FieldSpec &field : schema.fields)
        if (!field.eve_name.empty() && field.is_logged_beside == is_beside &&
            std::find(omitted.begin(), omitted.end(), &field) == omitted.end())
            fields.add(field, transaction);
    fields.finish();
}

bool is_file(const Schema &schema) {
    return schema.name == "fileinfo";
}

} // namespace

void add_eve_fields(JsonWriter json, const Schema &schema, const Transaction &transaction,
                    Passwords passwords) {
    add_some_fields(json, schema, transaction, false, passwords);
}

void add_eve_objects(JsonWriter json, const Schema &schema, const Transaction &transaction,
                     Passwords passwords, const OmittedFields &omitted) {
    json.open_object(schema.event_type());
    add_some_fields(json, schema, transaction, false, passwords, omitted);
    json.close_object();
    add_some_fields(json, schema, transaction, true, passwords, omitted);
}

void add_alert_objects(JsonWriter json, const Transaction &transaction, Passwords passwords) {
    if (transaction.carrier)
        add_alert_objects(json, *transaction.carrier, passwords);
    if (!transaction.schema)
        return;
    const Schema &schema = *transaction.schema;
    if (is_file(schema))
        json.open_array("files");
    json.open_object(is_file(schema) ? std::string_view() : schema.event_type());
    if (EveFields own_form(json, passwords); !transaction.describe_in_alert(own_form))
        add_eve_fields(json, schema, transaction, passwords);
    json.close_object();
    if (is_file(schema))
        json.close_array();
    add_some_fields(json, schema, transaction, true, passwords);
}

void EveTransactionWriter::handle(const Event &event, Control &control) {
    const auto *transaction = event.detail_as<Transaction>();
    if (!transaction || !transaction->schema || (_only_logged && !transaction->is_logged))
        return;
    const Schema &schema = *transaction->schema;
    const auto write = [&](const Transaction &record) {
        begin(event, control, schema.event_type(), record.orientation);
        add_packet_source(event);
        if (record.tx_id)
            json().number("tx_id", *record.tx_id);
        if (record.carrier)
            add_eve_objects(json(), *record.carrier->schema, *record.carrier, _passwords, _omitted);
        add_eve_objects(json(), schema, record, _passwords, _omitted);
        finish();
    };
    transaction->for_each_record(std::cref(write));
    if (event.flow)
        count(schema, event.flow->key.protocol);
}

void EveTransactionWriter::count(const Schema &schema, uint8_t transport) {
    for (Count &known : _counts) {
        if (known.schema == &schema && known.transport == transport) {
            ++known.transactions;
            return;
        }
    }
    _counts.push_back({&schema, transport, 1});
}

void EveTransactionWriter::add_stats(Fields &stats) const {
    for (const auto &[schema, transport, transactions] : _counts)
        if (!is_file(*schema))
            stats.number("app_layer.tx." + stats_name_of(schema->name, transport), transactions);
}

} // namespace weir::output
