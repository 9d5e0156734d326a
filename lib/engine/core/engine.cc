#include <stdexcept>

#include "engine/layers/runtime.hh"

namespace weir::engine {
namespace {

const Options &checked(const Options &options) {
    if (options.flows.capacity == 0 || options.flows.capacity > FlowOptions::max_capacity)
        throw std::invalid_argument("the flow capacity must be from 1 to 268435456");
    return options; // NOLINT(bugprone-return-const-ref-from-parameter): it is used at once
}

std::unique_ptr<layers::FlowData> layer_data_for(const Options &options) {
    if (!options.stack)
        return nullptr;
    return std::make_unique<layers::FlowData>(options.stack->flow_size, options.flows.capacity);
}

Options with(Options options, const layers::FlowData *layer_data) {
    options.layer_data = layer_data;
    options.decode.forwarding = options.flows.forwarding;
    return options;
}

} // namespace

Engine::Core::Core(const Options &options, const Plan &plan)
    : _flows(checked(options).flows.capacity, options.flows.hash_seed, options.thread + 1,
             options.threads),
      _layer_data(layer_data_for(options)), _options(with(options, _layer_data.get())),
      _decoder(_options.decode), _tenants(_flows, options), _expiry(_flows, options.flows),
      _alarms(_flows), _reassembler(options.tcp.value_or(TcpOptions{}), options.flows.capacity),
      _histories(options.flows.capacity, options.tcp.value_or(TcpOptions{}).history_memory,
                 _counters),
      _tx_queue(options.flows.capacity, _decoder, _counters), _events(_options, plan, _parts),
      _tcp(options, _parts, _events) {
    // Reserve the index's final size, since doubling it when memory is nearly full would take the
    // process over its cap.
    if (options.memory_cap != 0)
        _flows.reserve(_memory_cap.emplace(options, static_cast<Shrinkable &>(*this)).most_flows());
    if (options.stack)
        _layers = std::make_unique<Layers>(*this, plan);
}

Engine::Core::~Core() = default;

Engine::Engine(const Options &options, const Plan &plan)
    : _core(std::make_unique<Core>(options, plan)) {}

Engine::~Engine() = default;

void Engine::process(const Frame *frames, Outcome *outcomes, size_t count) {
    _core->tx_queue().clear();
    _core->process(frames, outcomes, count);
    if (auto &cap = _core->memory_cap())
        cap->check(counters().packets);
}

void Engine::process(const Frame *frames, const Classification *known, Outcome *outcomes,
                     size_t count) {
    _core->tx_queue().clear();
    _core->process(frames, known, outcomes, count);
    if (auto &cap = _core->memory_cap())
        cap->check(counters().packets);
}

void Engine::end(const Ending &ending, std::string_view app_proto,
                 std::string_view former_app_proto) {
    _core->tx_queue().clear();
    _core->end_classified(ending, app_proto, former_app_proto);
}

void Engine::report_dropped(const Frame &frame, Anomaly reason) {
    _core->report_dropped(frame, reason);
}

void Engine::advance(Time now) {
    _core->tx_queue().clear();
    _core->set_time(now);
    if (auto &cap = _core->memory_cap())
        cap->check(counters().packets);
}

bool Engine::can_revise(const Options &options) const {
    return _core->can_revise(options);
}

std::shared_ptr<Revision> Engine::prepare(const Options &options, const Plan &plan,
                                          const std::vector<bool> &kept) const {
    return _core->prepare(options, plan, kept);
}

void Engine::revise(Revision &revision, const std::vector<Inheritance> &inheritance) {
    _core->tx_queue().clear();
    _core->revise(revision, inheritance);
}

void Engine::hand_over() {
    _core->hand_over();
}

void Engine::flush() {
    _core->events().flush();
}

void Engine::clear_sent() {
    _core->tx_queue().clear();
}

void Engine::finish(EndReason reason) {
    _core->tx_queue().clear();
    _core->finish(reason);
    _core->last_tick();
    flush();
}

Time Engine::next_timer() const {
    return _core->next_timer();
}

const std::vector<Frame> &Engine::edited() const {
    return _core->tx_queue().edited();
}

const std::vector<Sent> &Engine::sent() const {
    return _core->tx_queue().sent();
}

const Flow *Engine::find(FlowId id) const {
    const Slot slot = _core->flows().find(id);
    return slot == no_slot ? nullptr : &_core->flows()[slot];
}

void Engine::block(FlowId id) {
    if (find(id))
        _core->block(slot_of(id));
}

void Engine::ignore(FlowId id) {
    if (find(id))
        _core->ignore(slot_of(id));
}

void Engine::mark_blocked_downstream(FlowId id) {
    if (find(id))
        _core->flows()[slot_of(id)].blocked_downstream = true;
}

bool Engine::raise(const LateEvent &event) {
    return _core->raise(event);
}

void Engine::hold_ends() {
    _core->hold_ends();
}

std::vector<Ending> Engine::take_endings() {
    return _core->take_endings();
}

void Engine::release(FlowId id) {
    if (find(id) && _core->flows().is_retired(slot_of(id)))
        _core->release(slot_of(id));
}

void Engine::stop_holding_ends() {
    _core->tx_queue().clear();
    _core->stop_holding_ends();
}

uint64_t Engine::flow_id(FlowId id) const {
    return _core->ids()[slot_of(id)];
}

std::string_view Engine::app_proto(FlowId id) const {
    return _core->events().label_of(_core->flows()[slot_of(id)], slot_of(id));
}

std::string_view Engine::former_app_proto(FlowId id) const {
    return _core->events().former_label_of(_core->flows()[slot_of(id)], slot_of(id));
}

const std::set<uint16_t> &Engine::unknown_links() const {
    return _core->unknown_links();
}

const Counters &Engine::counters() const {
    return _core->counters();
}

/// Adds the counters as an array of words, so that a new counter cannot be forgotten.
Counters &operator+=(Counters &total, const Counters &more) {
    static_assert(std::has_unique_object_representations_v<Counters>);
    using Words = std::array<uint64_t, sizeof(Counters) / sizeof(uint64_t)>;
    Words sums;
    Words addends;
    std::memcpy(sums.data(), &total, sizeof total);
    std::memcpy(addends.data(), &more, sizeof more);
    std::transform(sums.begin(), sums.end(), addends.begin(), sums.begin(), std::plus());
    std::memcpy(static_cast<void *>(&total), sums.data(), sizeof total);
    return total;
}

} // namespace weir::engine
