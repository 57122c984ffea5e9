create table extra (id int);
