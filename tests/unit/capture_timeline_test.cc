// How names become files, and files one timeline.
#include "io/capture/timeline.hh"
#include "capture_files.hh"

namespace weir::io::capture::test {
namespace {

using Names = std::vector<std::string>;

class CaptureTimeline : public WithFiles {
  protected:
    std::string one_packet(const std::string &bytes, uint32_t seconds) const {
        return w.header() + w.record(bytes, seconds);
    }
    /// All the packets' bytes, joined.
    static std::string text_of(Timeline &timeline) {
        Copies frames;
        EXPECT_EQ(drain(timeline, frames), ReadResult::ended);
        std::string text;
        for (const Copy &frame : frames)
            text += frame.bytes;
        return text;
    }
    static std::string text_of(const Names &names) {
        try {
            Timeline timeline(names);
            return text_of(timeline);
        } catch (const std::runtime_error &error) {
            return error.what();
        }
    }

    const Writer w{};
};

TEST_F(CaptureTimeline, FilesGoByFirstPacketThenByNumber) {
    write("x0", gzip(one_packet("d", 9)));
    write("x1", w.header());
    write("x2", w.section() + w.interface() + w.packet("a", 1));
    write("x9", one_packet("b", 5));
    write("x10", one_packet("c", 5));
    EXPECT_EQ(text_of({path("x*")}), "abcd");
    EXPECT_EQ(text_of({path("x0"), path("x{9,2}")}), "abd");
}

TEST_F(CaptureTimeline, ADirectoryGivesItsVisibleFiles) {
    write("a", one_packet("a", 1));
    write(".DS_Store", "junk");
    std::filesystem::create_directory(path("old"));
    EXPECT_EQ(text_of({path("")}), "a");
    EXPECT_EQ(text_of({path("old")}), path("old") + ": the directory holds no files");
}

TEST_F(CaptureTimeline, ANameThatExistsIsNoGlob) {
    write("x1", one_packet("glob", 1));
    EXPECT_EQ(text_of({path("x[1]")}), "glob");
    write("x[1]", one_packet("literal", 1));
    EXPECT_EQ(text_of({path("x[1]")}), "literal");
}

TEST_F(CaptureTimeline, EveryFileIsCheckedAtTheStart) {
    const std::string good = write("good", one_packet("a", 1));
    EXPECT_EQ(text_of({good, path("gone")}), path("gone") + ": No such file or directory");
    EXPECT_EQ(text_of({good, path("z*")}), path("z*") + ": no file matches");
    EXPECT_EQ(text_of({good, write("notes", "Dear diary")}),
              path("notes") + ": not a pcap or pcapng capture: it is text; a pattern such as "
                              "'DIR/*.pcap' leaves it out");
}

TEST_F(CaptureTimeline, EmptyFilesAreSkippedUnlessThereIsNoOther) {
    write("1", "");
    write("2.gz", gzip(""));
    EXPECT_EQ(text_of({path("")}), path("1") + ": it is empty, and so are the other files");
    write("3", one_packet("a", 1));
    Timeline timeline({path("")});
    EXPECT_EQ(text_of(timeline), "a");
    EXPECT_EQ(timeline.empty_files().size(), 2U);
    EXPECT_TRUE(timeline.reads(path("1")));
}

TEST_F(CaptureTimeline, KnowsWhichNewFilesItWouldRead) {
    write("a.pcap", w.header());
    const Timeline folder({path("")}), glob({path("*.{pcap,cap}")});
    EXPECT_TRUE(folder.reads(path("new")));
    EXPECT_FALSE(folder.reads(path(".hidden")));
    EXPECT_FALSE(folder.reads(path("below/new")));
    EXPECT_TRUE(glob.reads(path("new.cap")));
    EXPECT_FALSE(glob.reads(path("new.json")));
}

TEST_F(CaptureTimeline, AFaultEndsOnlyItsFile) {
    write("1", one_packet("a", 1) + std::string(16, '\0') + "cut");
    write("2", one_packet("lost", 2));
    write("3", one_packet("b", 3) + std::string(16, '\0'));
    Timeline timeline({path("")});
    std::filesystem::remove(path("2"));
    EXPECT_EQ(text_of(timeline), "ab");
    EXPECT_EQ(timeline.refill(), ReadResult::ended);
    EXPECT_EQ(timeline.faults(), (Names{path("1") + ": cut short inside the record at byte 57",
                                        path("2") + ": No such file or directory"}));
    EXPECT_EQ(timeline.skipped().blank, 2U);
}

TEST_F(CaptureTimeline, APipeKeepsTheOrderGiven) {
    int ends[2];
    ASSERT_EQ(pipe(ends), 0);
    std::ofstream("/dev/fd/" + std::to_string(ends[1])) << one_packet("b", 2);
    close(ends[1]);
    Timeline timeline({write("late", one_packet("c", 3)), "/dev/fd/" + std::to_string(ends[0]),
                       write("early", one_packet("a", 1))});
    EXPECT_EQ(timeline.progress(), std::nullopt);
    EXPECT_EQ(text_of(timeline), "cba");
    close(ends[0]);
}

TEST_F(CaptureTimeline, ProgressCountsAllFiles) {
    Timeline timeline({write("1", one_packet("a", 1)), write("2", one_packet("b", 2))});
    EXPECT_EQ(timeline.progress(), 0.5);
    text_of(timeline);
    EXPECT_EQ(timeline.progress(), 1.0);
}

TEST_F(CaptureTimeline, KnowsItsFilesByAnyName) {
    const Timeline timeline({write("in", w.header())});
    std::filesystem::create_symlink(path("in"), path("soft"));
    std::filesystem::create_hard_link(path("in"), path("hard"));
    EXPECT_TRUE(timeline.reads(path("soft")));
    EXPECT_TRUE(timeline.reads(path("hard")));
    EXPECT_FALSE(timeline.reads(write("other", w.header())));
    EXPECT_FALSE(timeline.reads(path("new")));
}

} // namespace
} // namespace weir::io::capture::test
