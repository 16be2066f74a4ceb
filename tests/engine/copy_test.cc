#include <gmock/gmock.h>

#include "engine/copy/byte_masks.h"
#include "engine/copy/value_text.h"
#include "engine/sql/definitions.h"
#include "tests/support/property.h"
#include "tests/support/simulated_engine.h"

namespace unplug::engine {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using namespace std::string_literals;

// The rows as "1|a;2|NULL;", or the error. The same whether the input comes whole or byte by byte.
std::string Read(const std::string& data, const std::string& options = "",
                 const std::string& columns = "a int, b text") {
  const Schema schema = ParseColumns(columns);
  std::array<std::string, 2> results;
  for (std::string& result : results) {
    MemoryInput input(data, &result == results.data() ? SIZE_MAX : 1);
    const std::string error = testing::ErrorOf([&] {
      for (CopyReader reader(input, ParseCopyOptions(options), schema); reader.Next();
           result.back() = ';') {
        for (const Value& value : reader.row()) {
          result += value.is_null()                    ? "NULL"
                    : value.kind == Value::Kind::kText ? std::string(value.text)
                                                       : std::to_string(value.integer);
          result += '|';
        }
      }
    });
    if (error != "no error") result = error;
  }
  EXPECT_EQ(results[0], results[1]);
  return results[0];
}

TEST(Copy, VectorAndScalarMasksAgree) {
  faults::Random random(1);
  for (int turn = 0; turn < 2000; ++turn) {
    std::array<char, kMaskBytes> bytes{};
    for (char& byte : bytes) byte = static_cast<char>(random.Next());
    ByteSet set{};
    for (char& byte : set) byte = random.OneIn(2) ? random.Pick(bytes) : '\n';
    ASSERT_EQ(Masks(set).In(bytes.data()), ScalarMasks(set).In(bytes.data()));
    ASSERT_EQ(Masks::PlainAscii(bytes.data()), ScalarMasks::PlainAscii(bytes.data()));
  }
}

// Read compares the two: input that comes byte by byte never fills a mask.
TEST(Copy, PlainRecordsAreReadAsAllOthersAre) {
  const std::array<std::string, 16> awkward = {"\t", ",",   "\n", "\r", "\r\n", "\\",  "\\N", "\"",
                                               "'",  "\\.", " ",  "é",  "\xff", "\0"s, "D",   "-"};
  const std::array<std::string, 4> options = {"", "DELIMITER ',', NULL '', DEFAULT 'D'",
                                              "FORMAT csv", "FORMAT csv, ESCAPE '''', HEADER"};
  faults::Random random(1);
  int loaded = 0;
  for (int turn = 0; turn < 2000; ++turn) {
    const std::string& option = random.Pick(options);
    const bool one_column = random.OneIn(4);
    std::string data;
    for (int line = 0; line < 6; ++line) {
      if (!one_column) data += std::to_string(random.Below(1000)) + (option.empty() ? "\t" : ",");
      data += std::string(random.Below(40), 'x') + (random.OneIn(4) ? "\r\n" : "\n");
    }
    for (uint64_t left = random.Below(3); left > 0; --left)
      data.insert(random.Below(data.size()), random.Pick(awkward));
    if (Read(data, option, one_column ? "b text" : "a int, b text").ends_with(';')) ++loaded;
  }
  EXPECT_GT(loaded, 500);
  EXPECT_LT(loaded, 1800);
}

TEST(Copy, ABadByteIsFoundAtEveryPlaceOfALongText) {
  for (size_t length = 1; length < 3 * kMaskBytes + 2; ++length) {
    for (size_t at = 0; at < length; ++at) {
      const auto check = [&](const std::string& put) {
        return testing::ErrorOf([&] { CheckUtf8(std::string(length, 'x').replace(at, 1, put)); });
      };
      ASSERT_EQ(check("€"), "no error");
      ASSERT_THAT(check("\0"s), HasSubstr("0x00"));
      ASSERT_THAT(check("é\x80"), HasSubstr("0x80"));
    }
  }
}

TEST(Copy, AnyLineEndsLoadEvenMixed) {
  for (const char* data :
       {"1\ta\n2\tb\n", "1\ta\r\n2\tb\r\n", "1\ta\r2\tb\r", "1\ta\r\n2\tb\n", "1\ta\n2\tb"})
    EXPECT_EQ(Read(data), "1|a;2|b;");
}

TEST(Copy, OtherFormatsAreRecognisedHoweverTheInputArrives) {
  EXPECT_THAT(Read("1\0\t\0a\0"s), HasSubstr("UTF-16"));
  EXPECT_THAT(Read(std::string(kBinarySignature) + "x"), HasSubstr("add FORMAT binary"));
}

TEST(Copy, AByteOrderMarkIsDropped) {
  EXPECT_EQ(Read("\xef\xbb\xbf"s + "1,a\n", "FORMAT csv"), "1|a;");
}

TEST(Copy, EmptyLinesAreRowsOnlyForOneColumn) {
  EXPECT_EQ(Read("\n1\ta\n\r\n  \n2\tb\n\n"), "1|a;2|b;");
  EXPECT_EQ(Read("x\n\ny\n", "FORMAT csv", "b text"), "x;NULL;y;");
}

TEST(Copy, TheEndMarkerEndsTextAndIsDataInCsv) {
  EXPECT_EQ(Read("a\n\\.\nb\n", "", "b text"), "a;");
  EXPECT_EQ(Read("a\n\\.\nb\n", "FORMAT csv", "b text"), "a;\\.;b;");
  EXPECT_THAT(Read("a\\.\n", "", "b text"), HasSubstr("must be alone"));
}

TEST(Copy, TextEscapesAreUndone) {
  EXPECT_EQ(Read("\\N\t\\t\\\\N\\101\\x41\\xg\\\nz\n"), "NULL|\t\\NAAxg\nz;");
}

TEST(Copy, CsvQuotesKeepLineEndsAndTellEmptyFromNull) {
  EXPECT_EQ(Read("1,\"a\r\n\"\"b\"\n2,\"\"\n,\n", "FORMAT csv"), "1|a\r\n\"b;2|;NULL|NULL;");
  EXPECT_EQ(Read("1;'a\\'b\\\\'\n", "FORMAT csv, DELIMITER ';', QUOTE '''', ESCAPE '\\'"),
            "1|a'b\\;");
}

TEST(Copy, MarkersCountOnlyUnquoted) {
  EXPECT_EQ(
      Read("D,nil\n1,\"D\"\n", "FORMAT csv, NULL 'nil', DEFAULT 'D'", "a int DEFAULT -5, b text"),
      "-5|NULL;1|D;");
}

TEST(Copy, IntegersLoadAsOnPostgreSql) {
  EXPECT_EQ(Read(" 7 \n+7\n007\n1_000\n0x1F\n0o17\n-0b11\n0x_1\n-2147483648\n", "", "a int"),
            "7;7;7;1000;31;15;-3;1;-2147483648;");
  EXPECT_EQ(Read("-9223372036854775808\n9223372036854775807\n", "", "a bigint"),
            "-9223372036854775808;9223372036854775807;");
  for (const char* bad :
       {"1.0", "1e3", "\"1,000\"", "\"\"", "+", "-", "1__0", "_1", "1_", "0x", "- 1"}) {
    EXPECT_THAT(Read(bad, "FORMAT csv", "a int"), HasSubstr("22P02 COPY line 1, column \"a\""))
        << bad;
  }
  EXPECT_THAT(Read("2147483648", "", "a int"), HasSubstr("22003"));
  EXPECT_THAT(Read("9223372036854775808", "", "a bigint"), HasSubstr("22003"));
  EXPECT_THAT(Read("18446744073709551617", "", "a bigint"), HasSubstr("22003"));
}

TEST(Copy, QuickAndGeneralIntegersAgreeForEachByteInEachPlace) {
  const auto outcome = [](const auto& parse) {
    try {
      return std::to_string(parse());
    } catch (const Error& error) {
      return std::string(error.sqlstate());
    }
  };
  for (const std::string digits : {"9081726354", "9999999999"}) {
    for (size_t length = 1; length <= digits.size(); ++length) {
      for (size_t variant = 0; variant < length * 256; ++variant) {
        std::string text = digits.substr(0, length);
        text[variant / 256] = static_cast<char>(variant);
        ASSERT_EQ(outcome([&] { return ParseInteger(text, ColumnType::kInt); }),
                  outcome([&] { return ParseAnySpelling(text, ColumnType::kInt); }))
            << text;
      }
    }
  }
}

TEST(Copy, ErrorsGiveThePlaceAndTheLikelyCause) {
  EXPECT_THAT(Read("1;a\n", "FORMAT csv"), AllOf(HasSubstr("line 1"), HasSubstr("DELIMITER ';'")));
  EXPECT_THAT(Read("1,a\n"), HasSubstr("FORMAT csv"));
  EXPECT_THAT(Read("1\ta\t\n"), HasSubstr("ends with a delimiter"));
  EXPECT_THAT(Read("b,a\nx,1\n", "FORMAT csv, HEADER"), HasSubstr(R"(put ("b", "a") after)"));
  EXPECT_THAT(Read("B, A\n1,2\n", "FORMAT csv, HEADER"), HasSubstr("another order"));
  EXPECT_THAT(Read("a,b\n1,x\n", "FORMAT csv"), HasSubstr("add HEADER"));
  EXPECT_THAT(Read("Sales 2024\na,b\nx,y\n", "FORMAT csv, HEADER", "a text, b text"),
              HasSubstr("title"));
  EXPECT_THAT(Read("\xff\xfe"s + "1\0\t\0"s), HasSubstr("UTF-16"));
  EXPECT_THAT(Read("1,\"a\nb\"\n2,caf\xe9\n", "FORMAT csv"),
              AllOf(HasSubstr("line 3, column \"b\""), HasSubstr("Latin-1")));
  EXPECT_THAT(Read("1,a\n2,\"b\n3,c\n", "FORMAT csv"),
              AllOf(HasSubstr("line 2"), HasSubstr("unterminated")));
  EXPECT_THAT(Read("a,c\n", "FORMAT csv, HEADER match"), HasSubstr("\"b\" is expected"));
  EXPECT_THAT(Read("1\ta\n", "FORMAT binary"), HasSubstr("signature"));
}

TEST(Copy, OnlyWellFormedUtf8IsText) {
  EXPECT_EQ(Read("plain text é€🔌", "", "b text"), "plain text é€🔌;");
  for (const char* bad :
       {"\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82", "\x80", "12345678\\0 and on"}) {
    EXPECT_THAT(Read(bad, "", "b text"), HasSubstr("22021"));
  }
}

TEST(CopyProperty, WhatIsWrittenReadsBack) {
  testing::ExpectProperty([] {
    const Schema schema = ParseColumns("a text, b bigint");
    const CopyOptions options = ParseCopyOptions(
        *rc::gen::element<std::string>("", "DELIMITER ',', NULL 'nil'", "FORMAT csv",
                                       "FORMAT csv, HEADER, ESCAPE '\\'", "FORMAT binary"));
    const auto pieces = rc::gen::element<std::string>("a", "N", ".", ",", "\t", "\n", "\r", "\\",
                                                      "\"", "é", std::string(kByteOrderMark));
    std::vector<std::string> texts(*rc::gen::inRange(0, 8));
    std::vector<Row> rows;
    MemoryOutput output;
    CopyWriter writer(output, options, schema);
    for (std::string& text : texts) {
      for (int count = *rc::gen::inRange(0, 6); count > 0; --count) text += *pieces;
      rows.push_back({*rc::gen::arbitrary<bool>() ? Value::Text(text) : Value(),
                      Value::Integer(*rc::gen::arbitrary<int64_t>())});
      writer.Write(rows.back());
    }
    writer.Finish();
    MemoryInput input(output.text, *rc::gen::inRange(1, 50));
    CopyReader reader(input, options, schema);
    for (const Row& row : rows) RC_ASSERT(reader.Next() && std::ranges::equal(reader.row(), row));
    RC_ASSERT(!reader.Next());
  });
}

TEST(CopyProperty, AnyBytesGiveRowsOrAnErrorWithALine) {
  testing::ExpectProperty([](const std::string& noise) {
    for (const char* options : {"", "FORMAT csv, HEADER"}) {
      const std::string result = Read(noise, options, "b text");
      RC_ASSERT(result.empty() || result.ends_with(';') ||
                result.find("COPY line") != std::string::npos);
    }
    const std::string result =
        Read(std::string(kBinarySignature) + std::string(8, '\0') + "\0\1"s + noise,
             "FORMAT binary", "b text");
    RC_ASSERT(result.ends_with(';') || result.find("COPY row") != std::string::npos);
  });
}

}  // namespace
}  // namespace unplug::engine
