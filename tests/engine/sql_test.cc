#include <gmock/gmock.h>

#include "tests/support/simulated_sql.h"

namespace unplug::engine {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

using Sql = testing::SimulatedSql;

TEST_F(Sql, AnUpdateDoesNotSeeItsOwnRows) {
  Run("create table t (a int); insert into t values (1), (2), (-5)");
  EXPECT_EQ(Run("update t set a = a + 1; select a from t order by a"), "-4 2 3 ");
}

TEST_F(Sql, AnErrorAbortsTheBlockUntilItEnds) {
  EXPECT_THAT(Run("create table t (a int); begin; insert into t values (1); select 1 / 0; select "
                  "2; commit; select count(*) from t"),
              ::testing::MatchesRegex(".*22012.*25P02.*\\]0 "));
}

TEST_F(Sql, AFailedCopyLeavesNoRows) {
  options_.copy_batch_rows = 1;
  Run("create table t (a text)");
  EXPECT_THAT(Run("copy t from stdin;\none\ntwo\n" + std::string(9000, 'x')),
              HasSubstr("COPY line 3: the row takes 9003 bytes, and the limit is 8134"));
  EXPECT_EQ(Run("select count(*) from t"), "0 ");
}

TEST_F(Sql, CopyTakesAColumnListDefaultsAndAWhere) {
  EXPECT_EQ(Run("create table t (a int default 4, b text, c int);\ncopy t (c, b) from stdin where "
                "c > 1;\n1\tx\n2\ty\n\\.\nselect * from t;"),
            "4|y|2 ");
}

TEST_F(Sql, ASortLargerThanItsMemoryIsStillInOrder) {
  std::string script = "create table t (a int);\ncopy t from stdin;\n";
  std::string sorted;
  for (int i = 0; i < 1000; ++i) {
    script += fmt::format("{}\n", i * 7 % 1000 - 500);
    sorted += fmt::format("{} ", 499 - i);
  }
  Run(script);
  EXPECT_EQ(Run("select a from t order by a desc", 2000), sorted);
  EXPECT_THAT(machine_->disk.journal().entries(),
              ::testing::Contains(::testing::Pointee(
                  ::testing::Field(&faults::Entry::text, StartsWith("tables/sort.")))));
  EXPECT_EQ(Run("select a from t order by 1 limit 2 offset 500", 2000), "0 1 ");
}

TEST_F(Sql, SemicolonsInStringsAndCommentsEndNothing) {
  EXPECT_EQ(Run("\xef\xbb\xbfselect 'é;\r\nb'; -- c;\r\n\r\n/* ; */ select $$;$$; select 'x;\n;y'"),
            "é;\r\nb ; x;\n;y ");
}

TEST_F(Sql, AnErrorHasTheLineOnWhichItsStatementBegins) {
  EXPECT_THAT(Run("select 1;\n\n-- why\nselect\n nothing;"), StartsWith("1 [line 4: 42703"));
  EXPECT_THAT(Run("select 1; select 'open;\n"), StartsWith("1 [line 1: 42601 unterminated"));
}

TEST_F(Sql, AScriptWithOnlyCarriageReturnsHasLinesToo) {
  EXPECT_THAT(Run("create table t (a text);\rcopy t from stdin;\rx\r\\.\rselect * from "
                  "t;\r/*\r*/\rselect y;"),
              StartsWith("x [line 8: 42703"));
}

TEST_F(Sql, ALongStatementMayHaveASemicolonOnEachLine) {
  std::string script = "create table t (a text); insert into t values\n";
  for (int i = 0; i < 500; ++i) script += "('é;'), (E'\\';'),\n";
  EXPECT_EQ(Run(script + "(''); select count(*) from t where a = ''';'"), "500 ");
}

TEST_F(Sql, WhatPostgreSqlRejectsIsRejected) {
  Run("create table t (a int, b text)");
  for (const char* statement :
       {"select nope.* from t", "select a as x, b as x from t order by x", "select -2147483648 - 1",
        "copy t from ''", "create table u (a int default 1 default 2)",
        "create table u (a int null not null)", "select 1 limit default",
        "create table u (a other.int4)"}) {
    EXPECT_THAT(Run(statement), StartsWith("[line 1: ")) << statement;
  }
}

TEST_F(Sql, OtherSqlIsRefusedByName) {
  Run("create table t (a int)");
  for (const auto& [statement, name] : std::vector<std::pair<std::string, std::string>>{
           {"create index on t using hash (a)", "B-tree"},
           {"alter table t add b int", "ALTER TABLE"},
           {"drop view v", "DROP VIEW"},
           {"select distinct a from t", "DISTINCT"},
           {"select a from t group by a", "GROUP BY"},
           {"select * from t, t u", "JOIN"},
           {"select 1 union select 2", "UNION"},
           {"select a from t for update", "FOR UPDATE"},
           {"select sum(a) from t", "function"},
           {"select a from t where a in (1)", "IN"},
           {"select 1.5", "1.5"},
           {"insert into t select 1", "INSERT with SELECT"},
           {"delete from t returning a", "RETURNING"},
           {"create table u (a int check (a > 0))", "CHECK"},
           {"create table u (a varchar(3))", "varchar"},
           {"create table u (a int) partition by list (a)", "RANGE"},
           {"savepoint s", "SAVEPOINT"},
           {"copy t from program 'true'", "PROGRAM"},
           {"vacuum full", "full"},
           {"begin isolation level serializable", "SERIALIZABLE"}}) {
    EXPECT_THAT(Run(statement), ::testing::AllOf(HasSubstr("0A000"), HasSubstr(name)));
  }
}

TEST_F(Sql, ADeeplyNestedStatementIsRefused) {
  for (const char* link : {"+1", " between 1 and 2 is null"}) {
    std::string chain = "select 1";
    for (int i = 0; i < 20'000; ++i) chain += link;
    EXPECT_THAT(Run(chain), HasSubstr("nested more than 1000 deep"));
  }
}

}  // namespace
}  // namespace unplug::engine
