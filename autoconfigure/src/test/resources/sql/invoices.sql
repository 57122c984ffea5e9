insert into invoice (id, tenant, region, amount) values (random_uuid(), 'acme', 'north', 1);
