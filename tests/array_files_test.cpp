// CSV files as people save them. tests/python/test_data.py has NumPy write the .npy files.
#include <fstream>

#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

Array read(const std::string& text, const std::string& columns = "", const std::string& name = "table.csv") {
  const Folder folder;
  std::ofstream(folder / name, std::ios::binary) << text;
  return Array::read((folder / name).string() + columns);
}

TEST(Csv, AsSpreadsheetsSaveItReadsLikeACleanOne) {
  const Array clean(std::vector<double>{1.5, -2, 0.001, 1}, {2, 2});
  for (const char* text :
       {"1.5,-2\n0.001,1\n", "a,b\n1.5,-2\n0.001,1", "\uFEFFa,b\r\n1.5,-2\r\n1.00E-03,1\r\n", "a,b\r1.5,-2\r.001,1\r",
        "\"a, or\nso\",\"b;\"\n\"1.5\",\"-2\"\n\"0.001\",\"+1\"\n", "a;b\n1,5;-2\n0,001;TRUE\n",
        "a\tb\n1.5\t-2\n0.001\t1\n", "sep=;\r\na;b\r\n1.5;-2\r\n0.001;1\r\n", "\n a , b \n 1.5 , -2 \n0.001,1\n\n,\n",
        "a,b,,\n1.5,-2,,\n0.001,1,,\n"})
    EXPECT_EQ(read(text), clean) << text;
}

TEST(Csv, ColumnsAreChosenByNameOrNumber) {
  const std::string text = "id,a,b,2020\nfirst,1,2,3\nsecond,4,5,6\n";
  EXPECT_THAT(read(text, ":b").values(), ElementsAre(2, 5));
  EXPECT_THAT(read(text, ":b").shape(), ElementsAre(2));
  EXPECT_THAT(read(text, ":a:3").values(), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(read("first,1\nsecond,2\n", ":1").values(), ElementsAre(1, 2));
  EXPECT_THAT(read("# a,b\n1,2\n", ":a").values(), ElementsAre(1));
  EXPECT_THAT(read("0\n1\n0\n").values(), ElementsAre(0, 1, 0));
  EXPECT_THAT(read("sep=;\ny\n1,5\n").values(), ElementsAre(1.5));
  EXPECT_THAT(read("1,2\n", ":1", "12:30.csv").values(), ElementsAre(2));
}

TEST(Csv, MistakesAreRefusedWithTheirPlace) {
  EXPECT_REFUSED(read("a,b\n1,2\n3,\n"), "table.csv: row 3, column 1 (b) is empty");
  EXPECT_REFUSED(read("a,b\n1,2\nNA,4\n"), "row 3, column 0 (a) is 'NA'");
  EXPECT_REFUSED(read("1,inf\n"), "row 1, column 1 is 'inf'");
  EXPECT_REFUSED(read("1,x\n3,4\n"), "row 1, column 1 is 'x'");
  EXPECT_REFUSED(read("a\n\"1,234\"\n"), "row 2, column 0 (a) is '1,234'");
  EXPECT_REFUSED(read("a\n1\n\n2\n"), "row 3 is empty");
  EXPECT_REFUSED(read("a\n\n1\n2\n"), "row 2 is empty");
  EXPECT_REFUSED(read("NA\n1\n2\n"), "row 1, column 0 is 'NA'");
  EXPECT_REFUSED(read("a,b\n1,2\n3\n"), "row 3 has 1 cells, and the first row has 2");
  EXPECT_REFUSED(read("a,b\n1,\"2\n"), "quotation mark");
  EXPECT_REFUSED(read("a,b\n"), "no row of numbers");
  EXPECT_REFUSED(read(",a,b\n0,1,2\n"), "as an index has none");
  EXPECT_REFUSED(read("0,1,2\n5,6,7\n"), "may be names");
  EXPECT_REFUSED(read("0\n1.5\n2.5\n"), "may be names");
  EXPECT_REFUSED(read(",0,1\n0,5,6\n", ":1:2"), "may be names");
  EXPECT_REFUSED(read("a;b\n1.234;2,5\n"), "both points and commas");
  EXPECT_REFUSED(read("id,a\nfirst,1\nTotal,1\n", ":a"), "row 3 is a total");
  EXPECT_REFUSED(read("1 2\n3 4\n"), "not spaces");
  EXPECT_REFUSED(read("y\n1,5\n"), "sep=;");
  EXPECT_REFUSED(read("\xff\xfe"
                      "1\0"s),
                 "UTF-16");
  EXPECT_REFUSED(read("PK\3\4"), "workbook");
  EXPECT_REFUSED(read("label,b\n1,2\n", ":lable"), "did you mean 'label'");
  EXPECT_REFUSED(read("a,b\n1,2\n", ":b:a"), "column 'b' comes after 'a'");
  EXPECT_REFUSED(read("a,a\n1,2\n", ":a"), "several columns are named 'a'");
  EXPECT_REFUSED(Array::read("no/such.csv:label"), "cannot read no/such.csv");
}

}  // namespace
}  // namespace jostle::test
