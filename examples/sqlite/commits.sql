-- Each line that is printed promises the commit before it.
insert into t select value, printf('%.300c', 'a') from generate_series(101, 140);
select 'inserted';
update t set b = printf('%.200c', 'b') where a % 3 = 0;
select 'updated';
delete from t where a % 2 = 0;
select 'deleted';
