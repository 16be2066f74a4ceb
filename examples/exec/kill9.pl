# Kills PostgreSQL after some commits, five times, and counts the rows. $FSYNC is its setting.
use strict;
use warnings;
use PostgreSQL::Test::Cluster;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('primary');
$node->init;
$node->append_conf('postgresql.conf', 'fsync = ' . ($ENV{FSYNC} // 'on'));
$node->start;
$node->safe_psql('postgres', 'create table t (id int primary key, words text)');

for my $round (1 .. 5) {
    my $rows = 1000 * $round;
    my $insert = "insert into t select i, repeat('x', 100) from generate_series(%d, %d) i";
    $node->safe_psql('postgres', sprintf($insert, $rows - 999, $rows - 500));
    $node->safe_psql('postgres', 'checkpoint') if $round % 2 == 0;
    $node->safe_psql('postgres', sprintf($insert, $rows - 499, $rows));
    $node->kill9;

    # The server refuses to start while a process of the last one is left.
    for my $attempt (1 .. 20) {
        last if $node->start(fail_ok => 1);
        $node->stop('immediate', fail_ok => 1);
        sleep 1;
    }
    is($node->safe_psql('postgres', 'select count(*) from t'), $rows, "all rows outlive kill $round");
}

$node->stop;
done_testing();
