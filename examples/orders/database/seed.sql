delete from refunds;
delete from orders;
delete from members;
delete from tenants;
select setval('orders_id_seq', 1, false), setval('refunds_id_seq', 1, false);

insert into tenants values ('acme', 'Acme'), ('globex', 'Globex');
insert into members values
  ('acme', 'u_owner', '{owner}'), ('acme', 'u_viewer', '{viewer}'), ('globex', 'u_globex', '{owner}');
insert into orders (tenant_id, customer_email, status, total_cents) values
  ('acme', 'one@customer.test', 'paid', 12000),
  ('acme', 'two@customer.test', 'paid', 4550),
  ('acme', 'three@customer.test', 'draft', 900),
  ('acme', 'four@customer.test', 'draft', 2500),
  ('globex', 'five@customer.test', 'paid', 99900);
