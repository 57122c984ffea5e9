create table plans (
    id           bigint auto_increment primary key,
    name         varchar(50) not null unique,
    price_cents  bigint not null,
    max_projects integer not null
);

create table tenants (
    id      bigint auto_increment primary key,
    name    varchar(100) not null,
    plan_id bigint not null references plans (id)
);

create table users (
    id            bigint auto_increment primary key,
    tenant_id     bigint not null references tenants (id),
    email         varchar(190) not null unique,
    password_hash varchar(100) not null
);
create index users_tenant on users (tenant_id);

create sequence projects_seq increment by 50;
create table projects (
    id           bigint primary key,
    version      integer not null,
    tenant_id    bigint not null references tenants (id),
    owner_id     bigint not null references users (id),
    name         varchar(100) not null,
    status       varchar(20) not null,
    budget_cents bigint not null,
    unique (tenant_id, name)
);

create table outbox (
    id        bigint auto_increment primary key,
    recipient varchar(190) not null,
    subject   varchar(200) not null
);
