create table t (a integer primary key, b text);
create index t_b on t (b);
insert into t select value, printf('%.100c', 'x') from generate_series(1, 100);
