insert into plans (name, price_cents, max_projects) values ('free', 0, 2), ('team', 4900, 50);
