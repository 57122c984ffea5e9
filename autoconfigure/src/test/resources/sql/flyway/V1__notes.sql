create table note (tenant varchar(40));
create table colour (name varchar(40));
insert into colour values ('red');
