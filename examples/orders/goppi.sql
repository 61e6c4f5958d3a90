-- What goppi adds to your database: two roles, their policies, and the ledger. Give each role a password of its own.

create role orders_reader login;
create role orders_writer login;
grant select on tenants, members, orders, refunds to orders_reader;
grant select, delete, update (status, refunded_cents, note) on orders to orders_writer;
grant select, insert on refunds to orders_writer;

-- goppi sets goppi.tenant_id and goppi.user_id for each transaction. A table's owner is not bound by these policies;
-- any other role of your app needs one of its own.
alter table tenants enable row level security;
alter table members enable row level security;
alter table orders enable row level security;
alter table refunds enable row level security;
create policy goppi on tenants to orders_reader using (id in (select tenant_id from members));
create policy goppi on members to orders_reader using (user_id = current_setting('goppi.user_id'));
create policy goppi on orders to orders_reader, orders_writer using (tenant_id = current_setting('goppi.tenant_id'));
create policy goppi on refunds to orders_reader, orders_writer using (tenant_id = current_setting('goppi.tenant_id'));

create table goppi_attempts (
  operation_id text,
  attempt integer,
  receipt text,
  at timestamptz not null default now(),
  primary key (operation_id, attempt)
);
create index on goppi_attempts (at);
grant select, insert, update (attempt), delete on goppi_attempts to orders_writer;
