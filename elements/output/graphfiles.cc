#include <click/config.h>
#include "graphfiles.hh"
#include <click/args.hh>
#include <click/confparse.hh>
#include <click/handlercall.hh>
#include <algorithm>
#include <filesystem>
#include <set>
#include <vector>
#include "../base/eventelement.hh"
#include "../base/sourceelement.hh"
#include "../base/support.hh"
#include "output/sink/standard_streams.hh"
#include "base/text_file.hh"
CLICK_DECLS

namespace weir::host {
namespace {

/// The file that an element names in its first argument, or as its FILENAME.
std::string file_of(Element &element) {
    Vector<String> arguments;
    cp_argvec(HandlerCall::call_read(&element, "config"), arguments);
    String name;
    Args(arguments, &element, ErrorHandler::silent_handler())
        .read_p("FILENAME", FilenameArg(), name)
        .consume();
    return to_std(name);
}

/// Click's elements for files have names such as FromDump, ToIPSummaryDump and FromTcpdump.
bool is_stock_dump(const Element &element, std::string_view prefix) {
    std::string_view name = element.class_name();
    return skip_prefix(name, prefix) && lower_case(name).find("dump") != std::string::npos;
}

/// The files in which the graph's elements are declared.
std::set<std::string> graph_files(const Router &router) {
    std::set<std::string> files;
    for (int i = 0; i < router.nelements(); ++i) {
        const std::string landmark = to_std(router.elandmark(i));
        files.insert(landmark.substr(0, landmark.rfind(':')));
    }
    if (files.erase("<stdin>") != 0)
        files.insert("/dev/stdin");
    files.erase("config"); // stands for the command line
    return files;
}

bool reads(Element &element, const std::string &path) {
    if (const auto *source = static_cast<SourceElement *>(element.cast("SourceElement")))
        return source->reads(to_click(path));
    if (const auto *subscriber = static_cast<EventElement *>(element.cast("EventElement")))
        return subscriber->reads(to_click(path));
    if (!is_stock_dump(element, "From") && !element.cast("LayerStack"))
        return false;
    const std::string file = file_of(element);
    return is_same_file(file == "-" ? "/dev/stdin" : file, path);
}

/// Neither needs to exist. A folder is within itself.
bool is_within(const std::string &path, const std::string &folder) {
    if (path.empty() || folder.empty())
        return false;
    const std::filesystem::path inner = output::resolved_path(path);
    const std::filesystem::path relative = inner.lexically_relative(output::resolved_path(folder));
    return !relative.empty() && *relative.begin() != "..";
}

std::string folder_of_dump(Element &element) {
    Vector<String> arguments;
    cp_argvec(HandlerCall::call_read(&element, "config"), arguments);
    String event;
    String name;
    Args(arguments, &element, ErrorHandler::silent_handler())
        .read_p("EVENT", AnyArg(), event)
        .read_p("DIRECTORY", FilenameArg(), name)
        .consume();
    return to_std(name);
}

} // namespace

const Element *file_store_around(const Element &any, const std::string &path) {
    for (Element *store : elements_of<Element>(any, "ExtractFiles"))
        if (is_within(path, to_std(HandlerCall::call_read(store, "directory").trim_space())))
            return store;
    return nullptr;
}

const Element *dump_within(const Element &any, const std::string &folder) {
    const Router &router = *any.router();
    for (int i = 0; i < router.nelements(); ++i) {
        Element &element = *router.element(i);
        if ((is_stock_dump(element, "To") &&
             is_within(output::Destination(file_of(element)).path(), folder)) ||
            ((element.cast("StreamDump") || element.cast("FlowDump")) &&
             is_within(folder_of_dump(element), folder)))
            return &element;
    }
    return nullptr;
}

bool graph_reads(const Element &any, const std::string &path) {
    const Router &router = *any.router();
    for (int i = 0; i < router.nelements(); ++i)
        if (reads(*router.element(i), path))
            return true;
    const std::set<std::string> files = graph_files(router);
    return std::any_of(files.begin(), files.end(),
                       [&](const std::string &file) { return is_same_file(file, path); });
}

void check_standard_streams(const Element &any) {
    weir::output::check_standard_streams(
        [&](const std::string &path) { return graph_reads(any, path); });
}

const Element *stock_writer_of(const Element &other_than, const output::Destination &destination) {
    const Router &router = *other_than.router();
    for (int i = 0; i < router.nelements(); ++i)
        if (Element *element = router.element(i);
            element != &other_than && is_stock_dump(*element, "To") &&
            output::Destination(file_of(*element)).is_same_as(destination))
            return element;
    return nullptr;
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirGraphFiles)
