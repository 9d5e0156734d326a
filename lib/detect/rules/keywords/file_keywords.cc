// The keywords that test a file's name, size or hash, and that look a buffer up in a list.
#include <algorithm>

#include "base/quantity.hh"
#include "detect/rules/dataset.hh"
#include "detect/rules/keywords/draft.hh"
#include "detect/rules/keywords/range.hh"
#include "detect/rules/settings.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

namespace fs = std::filesystem;

BufferChoice file_name_buffer() {
    return {Buffer::raw, NamedBuffer{NamedBuffer::Origin::file_name, "file.name"}};
}

void select_file_name(RuleDraft &draft, const Option &) {
    draft.select(file_name_buffer());
}

void read_filename(RuleDraft &draft, const Option &option) {
    std::string_view value = option.value;
    const bool negated = take_negation(value);
    const bool is_extension = option.name == "fileext";
    Content content;
    content.bytes = (is_extension ? "." : "") + lower_case(content_bytes(value, draft.dialect));
    content.nocase = true;
    Step &step = draft.add_in(file_name_buffer(), std::move(content));
    step.negated = negated;
    if (is_extension)
        draft.endings.push_back(draft.place_of(step));
}

void read_filesize(RuleDraft &draft, const Option &option) {
    // Each number may have a unit, as in `>1MB`.
    std::string comparison;
    for (std::string_view rest = option.value; !rest.empty();) {
        const size_t size = std::min(rest.find_first_of("<>=!-"), rest.size());
        const std::string_view word = trimmed(rest.substr(0, size));
        const std::optional<uint64_t> bytes = parse_size(word);
        comparison +=
            (bytes ? std::to_string(*bytes) : std::string(word)).append(rest.substr(size, 1));
        rest.remove_prefix(std::min(size + 1, rest.size()));
    }
    const Range range = parse_range(comparison, INT64_MAX - 1, draft.dialect);
    draft.add_in({Buffer::sent_file}, Length{range.allowed}).negated = range.negated;
    draft.needs.file_facts = true;
}

/// A sensor that is given a folder stores every file, so the rule only needs a file to match.
void read_filestore(RuleDraft &draft, const Option &) {
    draft.needs.file_facts = true;
}

/// The path of a file that a rule names, which lies beside the rule's own file.
fs::path path_beside_rules(RuleDraft &draft, std::string_view name, bool is_written) {
    const fs::path path = fs::path(name).lexically_normal();
    if (!draft.context.folder)
        reject("these rules cannot name files");
    if (std::error_code missing; path.is_relative() && !draft.context.folder->empty() &&
                                 !fs::is_directory(*draft.context.folder, missing))
        reject("a rule in an archive cannot name a file beside it; unpack the archive");
    if (is_written && (path.is_absolute() || path.empty() || *path.begin() == ".."))
        reject("a rule may write only below its own folder, and not to {}", quote(name));
    return draft.context.set.files.emplace_back(*draft.context.folder / path);
}

template <Transform::Kind Algorithm, Dataset::Type Type>
void read_file_hashes(RuleDraft &draft, const Option &option) {
    std::string_view name = option.value;
    const bool negated = take_negation(name);
    std::shared_ptr<Dataset> &list =
        draft.context.set.datasets[fmt::format("{} {}", option.name, name)];
    if (!list) {
        const auto loaded = std::make_shared<Dataset>(Type);
        loaded->load(path_beside_rules(draft, name, false));
        list = loaded;
    }
    NamedBuffer hash{NamedBuffer::Origin::body, "body"};
    hash.transforms = std::make_shared<Transforms>(Transforms{{Algorithm}});
    draft.add_in({Buffer::sent_file, std::move(hash)}, Lookup{list}).negated = negated;
}

std::shared_ptr<Dataset> make_dataset(RuleDraft &draft, const std::string &name, Dataset::Type type,
                                      Settings &settings) {
    const std::optional<std::string_view> load = settings.take_optional("load");
    const std::optional<std::string_view> save = settings.take_optional("save");
    const std::optional<std::string_view> state = settings.take_optional("state");
    if (state && (load || save))
        reject("'state' stands for both 'load' and 'save', so it goes with neither");
    // A reload keeps what rules have added, but reads a list afresh.
    std::shared_ptr<Dataset> set;
    if (const RuleSet *earlier = draft.context.earlier; earlier && !load)
        if (const auto old = earlier->datasets.find(name);
            old != earlier->datasets.end() && old->second && old->second->type() == type)
            set = old->second;
    const bool is_new = !set;
    set = is_new ? std::make_shared<Dataset>(type) : set;
    if (load)
        set->load(path_beside_rules(draft, *load, false));
    if (save || state) {
        const fs::path path = path_beside_rules(draft, save ? *save : *state, true);
        if (std::error_code missing; state && is_new && fs::exists(path, missing))
            set->load(path);
        set->save_to(path);
    }
    return set;
}

/// A later rule may repeat a set's files or leave them out. It must not get a set that lacks the
/// values of its own file, or an empty one in place of a set that could not be loaded.
void check_files(RuleDraft &draft, std::string_view name, Settings settings, bool exists) {
    const std::string_view state = settings.take_optional("state").value_or("");
    const std::string_view load = settings.take_optional("load").value_or(state);
    const std::string_view save = settings.take_optional("save").value_or(state);
    const std::string files = load.empty() && save.empty() ? "" : fmt::format("{},{}", load, save);
    const auto [first, is_first] = draft.context.dataset_files.emplace(name, files);
    if (is_first || first->second == files)
        return;
    if (!files.empty())
        reject("the set {} has other files, or none, in an earlier rule", quote(name));
    if (!exists)
        reject("the set {} could not be loaded for an earlier rule", quote(name));
}

/// The first rule that names a set defines it.
std::shared_ptr<Dataset> dataset_named(RuleDraft &draft, std::string_view name, Settings settings) {
    using Type = Dataset::Type;
    static constexpr std::pair<std::string_view, Type> types[] = {
        {"string", Type::string}, {"md5", Type::md5}, {"sha256", Type::sha256},
        {"ipv4", Type::ipv4},     {"ipv6", Type::ip}, {"ip", Type::ip}};
    const std::optional<std::string_view> type_name = settings.take_optional("type");
    const Type *type = look_up(types, type_name.value_or(""));
    std::shared_ptr<Dataset> &set = draft.context.set.datasets[std::string(name)];
    if (!type && (type_name || !set))
        reject("the set {} needs a type: string, md5, sha256, ipv4 or ip", quote(name));
    if (set && type && set->type() != *type)
        reject("the set {} has another type in an earlier rule", quote(name));
    check_files(draft, name, settings, set != nullptr);
    if (!set)
        set = make_dataset(draft, std::string(name), *type, settings);
    if (const std::optional<std::string_view> cap = settings.take_optional("memcap")) {
        const std::optional<uint64_t> bytes = parse_size(*cap);
        if (!bytes)
            reject("{} is not a size", quote(*cap));
        set->set_memory(*bytes);
    }
    for (const char *known : {"load", "save", "state", "hashsize"})
        settings.take_optional(known);
    settings.finish();
    return set;
}

void add_lookup(RuleDraft &draft, Lookup lookup, bool negated) {
    const bool changes = lookup.change != Lookup::Change::none;
    Step &step = draft.add(std::move(lookup));
    step.negated = negated;
    const std::optional<Buffer> &body = draft.rule.body_transforms;
    const bool is_digest = step.buffer == Buffer::transformed && body &&
                           draft.context.set.buffers[*body].transforms->back().is_digest();
    if (!is_field(step.buffer) && !is_digest)
        reject("needs a sticky buffer before it, or the hash of a body");
    draft.rule.changes_sets |= changes;
}

void read_dataset(RuleDraft &draft, const Option &option) {
    const auto [verb, arguments] = cut(option.value, ',');
    const auto [name, settings] = cut(arguments, ',');
    if (verb != "isset" && verb != "isnotset" && verb != "set" && verb != "unset")
        reject("{} is not isset, isnotset, set or unset", quote(verb));
    const Lookup::Change change = verb == "set"     ? Lookup::Change::add
                                  : verb == "unset" ? Lookup::Change::remove
                                                    : Lookup::Change::none;
    add_lookup(draft, {dataset_named(draft, name, Settings(settings)), change},
               verb == "isnotset" || verb == "set");
}

void read_datarep(RuleDraft &draft, const Option &option) {
    const auto [name, after_name] = cut(option.value, ',');
    const auto [sign, after_sign] = cut(after_name, ',');
    const auto [value, settings] = cut(after_sign, ',');
    const Comparison wanted =
        Comparison::parse(fmt::format("{}{}", sign == "==" ? "" : sign, value), UINT16_MAX);
    add_lookup(draft,
               {dataset_named(draft, name, Settings(settings)), Lookup::Change::none, wanted},
               false);
}

} // namespace

std::vector<Keyword> file_keywords() {
    using Kind = Transform::Kind;
    using Type = Dataset::Type;
    constexpr Argument needed = Argument::needed;
    return {{"file.name", in_suricata, Argument::none, select_file_name},
            {"filename", in_suricata, needed, read_filename},
            {"fileext", in_suricata, needed, read_filename},
            {"filesize", in_suricata, needed, read_filesize},
            {"filestore", in_suricata, Argument::optional, read_filestore},
            {"filemd5", in_suricata, needed, read_file_hashes<Kind::md5, Type::md5>},
            {"filesha1", in_suricata, needed, read_file_hashes<Kind::sha1, Type::sha1>},
            {"filesha256", in_suricata, needed, read_file_hashes<Kind::sha256, Type::sha256>},
            {"dataset", in_suricata, needed, read_dataset},
            {"datarep", in_suricata, needed, read_datarep}};
}

} // namespace weir::detect::rules
