create table if not exists invoice (id uuid default random_uuid() primary key, tenant varchar(64) not null, cents bigint not null);
