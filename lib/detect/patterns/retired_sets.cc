#include "detect/patterns/retired_sets.hh"

#include <algorithm>
#include <numeric>
#include <utility>

namespace weir::detect {

size_t RetiredSets::open_scans() const {
    size_t count = 0;
    for (const Set &set : _sets)
        count += set.scanner->open_scans();
    return count;
}

uint64_t RetiredSets::memory() const {
    uint64_t bytes = 0;
    for (const Set &set : _sets)
        bytes += set.scanner->open_scans() * set.scanner->scan_size();
    return bytes;
}

std::vector<StreamIndex> RetiredSets::streams_in_the_way() const {
    return _sets.size() < max_sets ? std::vector<StreamIndex>() : _sets.front().scanner->streams();
}

void RetiredSets::add(std::unique_ptr<StreamScanner> scanner, const PatternMapping &mapping) {
    const std::vector<uint32_t> &new_number = mapping.new_number;
    _added_in.resize(new_number.size(), _current);
    scanner->retire();
    std::vector<uint32_t> own_numbers(new_number.size());
    std::iota(own_numbers.begin(), own_numbers.end(), 0);
    _sets.push_back({std::move(scanner), _current++, std::move(own_numbers)});

    for (Set &set : _sets) {
        set.reach = 0;
        for (uint32_t &number : set.current_number)
            number = number == PatternMapping::removed ? number : new_number[number];
    }
    std::vector<Generation> added_in(mapping.reach.size(), _current);
    for (size_t old = 0; old < new_number.size(); ++old) {
        const uint32_t number = new_number[old];
        if (number == PatternMapping::removed)
            continue;
        added_in[number] = _added_in[old];
        Set &first = *std::partition_point(_sets.begin(), _sets.end(), [&](const Set &set) {
            return set.generation < _added_in[old];
        });
        first.reach = std::max(first.reach, mapping.reach[number]);
    }
    _added_in = std::move(added_in);
    drop_idle_sets();
}

Scan *RetiredSets::newest_scan(StreamIndex stream) {
    for (auto set = _sets.rbegin(); set != _sets.rend(); ++set)
        if (Scan *scan = set->scanner->find(stream))
            return scan;
    return nullptr;
}

void RetiredSets::follow(StreamIndex stream, uint64_t offset, uint64_t current_base,
                         const std::function<void(StreamScanner &, Scan &)> &advance) {
    std::vector<Matches::Match> &list = _found.list;
    const size_t from_current = list.size();
    // Older scans report the patterns that were added up to this generation.
    Generation covered = 0;
    const auto remove_if_covered = [&](Matches::Match &match) {
        if (match.number != PatternMapping::removed && _added_in[match.number] <= covered)
            match.number = PatternMapping::removed;
    };

    uint64_t reach = 0; // of the patterns that were added since `covered`
    for (auto set = _sets.begin(); set != _sets.end(); ++set) {
        reach = std::max(reach, set->reach);
        Scan *scan = set->scanner->find(stream);
        if (!scan)
            continue;
        if (offset - base_of_next_scan(set, stream, current_base) >= reach) {
            set->scanner->close(*scan, false);
            continue;
        }
        const size_t first = list.size();
        advance(*set->scanner, *scan);
        for (size_t at = first; at < list.size(); ++at) {
            list[at].number = set->current_number[list[at].number];
            remove_if_covered(list[at]);
        }
        covered = set->generation;
        reach = 0;
    }
    std::for_each_n(list.begin(), from_current, remove_if_covered);
    list.erase(
        std::remove_if(list.begin(), list.end(),
                       [](const auto &match) { return match.number == PatternMapping::removed; }),
        list.end());
    drop_idle_sets();
}

void RetiredSets::close(StreamIndex stream) {
    for (const Set &set : _sets)
        if (Scan *scan = set.scanner->find(stream))
            set.scanner->close(*scan, false);
    drop_idle_sets();
}

uint64_t RetiredSets::base_of_next_scan(SetIterator set, StreamIndex stream,
                                        uint64_t current_base) {
    while (++set != _sets.end())
        if (const Scan *scan = set->scanner->find(stream))
            return scan->base;
    return current_base;
}

void RetiredSets::drop_idle_sets() {
    for (auto set = _sets.begin(); set != _sets.end();) {
        if (set->scanner->open_scans() != 0) {
            ++set;
            continue;
        }
        const uint64_t reach = set->reach;
        set = _sets.erase(set);
        if (set != _sets.end())
            set->reach = std::max(set->reach, reach);
    }
}

} // namespace weir::detect
