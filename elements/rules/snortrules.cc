#include <click/config.h>
#include "snortrules.hh"
#include <stdexcept>
#include "../base/eventdispatcher.hh"
#include "../base/proxyport.hh"
#include "engine/core/summary.hh"
#include "output/sink/standard_streams.hh"
#include "base/process/files.hh"
CLICK_DECLS

using weir::detect::rules::RuleIndex;
using weir::host::to_std;

int SnortRules::configure_phase() const {
    const bool follows_proxy = !weir::host::elements_of<Element>(*this, "FromProxy").empty();
    return follows_proxy ? ProxyPort::phase + 1 : InspectorElement::configure_phase();
}

/// Behind a proxy, plain HTTP is seen on the ports that it listens on. It is also seen on 443, when
/// the PROXY protocol or netfilter says that the client connected there.
std::vector<uint16_t> SnortRules::proxied_ports() const {
    if (weir::host::elements_of<Element>(*this, "FromProxy").empty())
        return {};
    std::vector<uint16_t> ports = {443};
    for (const ProxyPort *source : weir::host::elements_of<ProxyPort>(*this, "ProxyPort"))
        ports.push_back(source->listening_port());
    return ports;
}

int SnortRules::configure(Vector<String> &conf, ErrorHandler *errh) {
    _cache = weir::host::to_click(weir::detect::rules::usual_cache_folder());
    String dialect;
    Args args(conf, this, errh);
    if (read_inspector(args, "RULES")
            .read("DIALECT", StringArg(), dialect)
            .read("HOME_NET", StringArg(), _home_net)
            .read("STRICT", _strict)
            .read("CHECK", _check)
            .read("CACHE", StringArg(), _cache)
            .read("MATCH_LIMIT", _limits.match_limit)
            .read("WORK", BoundedIntArg(1U, 1000U), _limits.work_per_byte)
            .read("MEMORY", weir::host::SizeArg(), _limits.memory)
            .read("QUIET", _quiet)
            .complete() < 0)
        return -1;
    if (_limits.match_limit == 0)
        return errh->error("MATCH_LIMIT 0 would let no rule match");
    _dialect = weir::detect::rules::parse_dialect(to_std(dialect));
    if (dialect && !_dialect)
        return errh->error("DIALECT is snort2, snort3 or suricata, not '%s'", dialect.c_str());
    if (!is_enabled())
        return 0;
    return weir::host::guarded(errh, [&] { _index = compile(to_std(path()), nullptr); });
}

std::shared_ptr<const RuleIndex> SnortRules::compile(const std::string &file,
                                                     const RuleIndex *earlier) const {
    weir::detect::rules::RuleSet set = weir::detect::rules::read_rules(
        file, {_dialect, to_std(_home_net), proxied_ports(), earlier ? &earlier->set() : nullptr});
    if (!earlier)
        weir::output::check_standard_error(
            [&](const std::string &other) { return set.came_from(other); });
    if (!_quiet || _strict)
        for (const weir::detect::rules::Refusal &refusal : set.refused)
            click_chatter("%s", refusal.text().c_str());
    for (const weir::detect::rules::Warning &warning : set.warnings)
        click_chatter("%s", warning.text().c_str());
    if (!_check || _strict)
        set.require_rules(file);
    if (_strict && !set.refused.empty())
        throw std::runtime_error("STRICT needs every rule, but " + set.summary());

    auto index = std::make_shared<const RuleIndex>(std::move(set), to_std(_cache));
    if (!_quiet)
        click_chatter("%s: %s", name().c_str(), index->set().announcement().c_str());
    if (const std::string &warning = index->databases().warning; !warning.empty())
        click_chatter("%s: %s", name().c_str(), warning.c_str());
    return index;
}

int SnortRules::initialize(ErrorHandler *errh) {
    if (InspectorElement::initialize(errh) < 0)
        return -1;
    _inline = dispatcher()->chain_options().flows.forwarding;
    _resets = _inline && dispatcher()->chain().front()->noutputs() > 2;
    return is_enabled() ? weir::host::guarded(errh, [&] { check_inline(_index->set()); }) : 0;
}

void SnortRules::check_inline(const weir::detect::rules::RuleSet &set) const {
    if (!_inline || _check)
        return;
    set.require_blocking_rules();
    if (!set.blocks() && !_quiet)
        click_chatter("%s: no rule blocks; only 'drop', 'sdrop' and 'reject' do", name().c_str());
}

std::unique_ptr<weir::Subscriber> SnortRules::make_subscriber(const weir::Options &options) {
    constexpr unsigned percent_for_rates = 20;
    if (!_hosts)
        _hosts = std::make_shared<weir::detect::rules::HostState>(
            options.memory_share(percent_for_rates) * options.threads);
    auto engine = std::make_unique<weir::detect::rules::RuleEngine>(_index, _hosts, options,
                                                                    _limits, _counters.add());
    _engines.push_back(engine.get());
    return engine;
}

weir::NodeId SnortRules::join(weir::Plan &plan, weir::NodeId parent) {
    return weir::add_layer_client(plan, parent, subscription(),
                                  weir::detect::rules::RuleEngine::layer_request(_limits));
}

std::function<void()> SnortRules::reload() {
    return !is_enabled() || weir::is_stream(to_std(path())) ? nullptr : load(path());
}

std::function<void()> SnortRules::load(const String &path) {
    const std::string file = to_std(path);
    const std::shared_ptr<const RuleIndex> index = compile(file, _index.get());
    check_inline(index->set());
    if (_inline && !_resets && index->set().rejects())
        throw std::runtime_error("'reject' needs the classifier's output 2");
    return [this, file, adopt = prepare(index)] {
        adopt();
        set_path(file);
        click_chatter("%s: reloaded %s", name().c_str(), file.c_str());
    };
}

/// Returns a function that brings the rules into force.
std::function<void()> SnortRules::prepare(const std::shared_ptr<const RuleIndex> &index) {
    std::vector<weir::detect::rules::Scanner> scanners;
    while (scanners.size() < _engines.size())
        scanners.emplace_back(*index);
    // The closure holds the old rules, so that they are freed only after the engines run again.
    return [this, index, scanners, old = _index] {
        for (size_t at = 0; at < _engines.size(); ++at)
            _engines[at]->adopt(index, scanners[at]);
        _index = index;
    };
}

std::function<void()> SnortRules::inherit(EventElement &old) {
    auto &other = static_cast<SnortRules &>(old);
    if (_limits.memory != other._limits.memory)
        return {};
    // Open flows know their flowbits and buffers by number, and datasets keep their values.
    const weir::detect::rules::RuleSet &own = _index->set();
    const weir::detect::rules::RuleSet &earlier = other._index->set();
    const bool fits = own.bit_numbers == earlier.bit_numbers && own.buffers == earlier.buffers &&
                      earlier.datasets.empty();
    const auto adopt = prepare(fits ? _index : compile(to_std(path()), other._index.get()));
    return [this, &other, adopt] {
        std::swap(_engines, other._engines);
        std::swap(_counters, other._counters);
        std::swap(_hosts, other._hosts);
        adopt();
    };
}

bool SnortRules::reads(const String &file) const {
    return _index && _index->set().came_from(to_std(file));
}

uint64_t SnortRules::limit_count() const {
    uint64_t sum = 0;
    _counters.for_each(
        [&](const Counters &share) { sum += share.limited + share.parsers.limited(); });
    return sum;
}

std::string SnortRules::evictions() {
    uint64_t sum = 0;
    _counters.for_each(
        [&](const Counters &share) { sum += share.evictions + share.parsers.evictions; });
    return std::to_string(sum);
}

void SnortRules::cleanup(CleanupStage stage) {
    if (stage != CLEANUP_ROUTER_INITIALIZED || !is_enabled() || has_heir())
        return;
    // A graph that is only checked must not empty the files that a real run has saved.
    if (_counters.total<&Counters::packets>() != 0)
        weir::host::guarded(ErrorHandler::default_handler(),
                            [&] { _index->set().save_datasets(); });
    if (_quiet || weir::host::run_failed())
        return;
    std::string text = weir::counted(_counters.total<&Counters::alerts>(), "alert");
    if (limit_count() != 0)
        text += "; limits reached: " + limited();
    if (evictions() != "0")
        text += "; evictions: " + evictions();
    click_chatter("%s: %s", name().c_str(), text.c_str());
}

void SnortRules::add_handlers() {
    using weir::host::add_counter;
    add_path_handler("rules");
    add_counter<&Counters::alerts>(*this, "count", _counters);
    add_counter<&Counters::blocked>(*this, "blocked", _counters);
    add_counter<&Counters::filtered>(*this, "filtered", _counters);
    add_counter<&Counters::bytes>(*this, "bytes", _counters);
    add_counter<&Counters::candidates>(*this, "candidates", _counters);
    weir::host::add_report<&SnortRules::limited>(*this, "limited");
    weir::host::add_report<&SnortRules::evictions>(*this, "evictions");
    weir::host::add_report<&SnortRules::coverage>(*this, "coverage");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(SnortRules)
