#include <click/config.h>
#include "firewall.hh"
#include <fmt/format.h>
#include "base/process/files.hh"
#include "base/text_file.hh"
#include "output/sink/standard_streams.hh"
CLICK_DECLS

using weir::apps::middlebox::FirewallState;

int Firewall::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    if (read_event(args)
            .read_mp("RULES", FilenameArg(), _path)
            .read("MIDSTREAM", _settings.midstream)
            .read("NON_IP", _settings.non_ip)
            .complete() < 0)
        return -1;
    return weir::host::guarded(errh, [&] {
        // FastClick prints between configuring and initializing.
        weir::output::check_standard_error(
            [&](const std::string &file) { return reads(file.c_str()); });
        _text = weir::read_text_file(_path.c_str());
        _rules = weir::apps::middlebox::compile_rules(_text, _path.c_str());
    });
}

std::function<void()> Firewall::reload() {
    return weir::is_stream(_path.c_str()) ? nullptr : load(_path);
}

std::function<void()> Firewall::load(const String &path) {
    const std::string file = path.c_str();
    std::string text = weir::read_text_file(file);
    if (text == _text)
        return [this, file] { _path = file.c_str(); };
    auto rules = weir::apps::middlebox::compile_rules(text, file);
    return [this, rules, file, text = std::move(text)] {
        _path = file.c_str();
        _text = text;
        adopt(rules);
        click_chatter("%s: reloaded %s", name().c_str(), _path.c_str());
    };
}

void Firewall::adopt(const std::shared_ptr<const weir::apps::middlebox::RuleSet> &rules) {
    _rules = rules;
    _states.for_each([&](FirewallState &state) { state.adopt(rules); });
}

std::function<void()> Firewall::inherit(EventElement &old) {
    auto &other = static_cast<Firewall &>(old);
    if (_settings.midstream != other._settings.midstream ||
        _settings.non_ip != other._settings.non_ip)
        return {};
    return [this, &other] {
        std::swap(_states, other._states);
        const auto own_rules = _rules;
        std::swap(_rules, other._rules);
        if (_text != other._text)
            adopt(own_rules);
    };
}

bool Firewall::reads(const String &path) const {
    return weir::is_same_file(_path.c_str(), path.c_str());
}

std::unique_ptr<weir::Subscriber> Firewall::make_subscriber(const weir::Options &options) {
    FirewallState &state = _states.add();
    state.adopt(_rules);
    return std::make_unique<weir::apps::middlebox::FlowGuard>(_settings, options, state);
}

std::string Firewall::rule_report() const {
    std::string report = "line\tflows\tpackets\tbytes\trule\n";
    for (size_t at = 0; at < _rules->rules().size(); ++at) {
        FirewallState::Tally sum;
        _states.for_each([&](const FirewallState &state) {
            sum.flows += state.tallies[at].flows;
            sum.packets += state.tallies[at].packets;
            sum.bytes += state.tallies[at].bytes;
        });
        const weir::apps::middlebox::Rule &rule = _rules->rules()[at];
        report += fmt::format("{}\t{}\t{}\t{}\t{}\n", rule.line, sum.flows, sum.packets, sum.bytes,
                              rule.text);
    }
    return report;
}

void Firewall::add_handlers() {
    using weir::host::add_counter;
    weir::host::add_report<&Firewall::rule_report>(*this, "rules");
    add_file_handler("rules");
    add_counter<&FirewallState::accepted>(*this, "accepted", _states);
    add_counter<&FirewallState::denied>(*this, "denied", _states);
    add_counter<&FirewallState::related>(*this, "related", _states);
    add_counter<&FirewallState::neighbours>(*this, "neighbours", _states);
    add_counter<&FirewallState::non_ip>(*this, "non_ip", _states);
    add_counter<&FirewallState::invalid>(*this, "invalid", _states);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(Firewall)
