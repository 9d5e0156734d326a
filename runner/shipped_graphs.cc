#include "shipped_graphs.hh"
#include <algorithm>
#include <fstream>
#include "diagnostics.hh"
#include "installation.hh"
#include "base/text_file.hh"

namespace runner {

namespace fs = std::filesystem;

std::vector<String> graph_names() {
    std::vector<String> names;
    std::error_code missing;
    for (const fs::path &file : fs::directory_iterator(graph_folder(), missing))
        if (file.extension() == ".click")
            names.emplace_back(file.stem().c_str());
    std::sort(names.begin(), names.end());
    return names;
}

String find_config(const String &word) {
    std::error_code missing;
    const fs::file_status status = fs::status(word.c_str(), missing);
    // A folder does not count: `weir streams` makes one of that name.
    if (word == "-" || view(word).find_first_of("/.") != std::string_view::npos ||
        (fs::exists(status) && !fs::is_directory(status)))
        return word;

    const std::vector<String> names = graph_names();
    if (std::count(names.begin(), names.end(), word) != 0)
        return (graph_folder() / (word + ".click").c_str()).c_str();
    String list;
    for (const String &name : names)
        list += (list ? ", " : "") + name;
    const String hint = suggestion(word, names);
    refuse("weir", "no file or graph is called " + quoted(word) + (hint ? hint : ".") +
                       (list ? " The graphs are: " + list : " No graphs are installed"));
}

String usage_of(const String &path) {
    std::ifstream file(path.c_str());
    String usage;
    for (std::string line; std::getline(file, line);) {
        std::string_view text = line;
        weir::skip_prefix(text, "\uFEFF");
        if (!weir::skip_prefix(text, "//"))
            break;
        weir::skip_prefix(text, " ");
        usage += to_string(text).trim_space() + "\n";
    }
    return usage;
}

} // namespace runner
