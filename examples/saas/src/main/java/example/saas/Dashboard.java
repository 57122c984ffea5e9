package example.saas;

import java.util.List;
import org.springframework.data.domain.Pageable;
import org.springframework.data.web.PagedModel;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

/** The operator's reports, over all tenants. */
@RestController
@RequestMapping("/admin")
@Transactional(readOnly = true)
class Dashboard {

    record Workload(String status, long projects, long tenants, long budgetCents) {}

    record Spender(String company, long budgetCents) {}

    record Customer(String company, long priceCents) {}

    private final TenantRepository tenants;
    private final JdbcClient jdbc;

    Dashboard(TenantRepository tenants, JdbcClient jdbc) {
        this.tenants = tenants;
        this.jdbc = jdbc;
    }

    @GetMapping("/revenue")
    List<TenantRepository.Revenue> revenue() {
        return tenants.revenueByPlan();
    }

    @GetMapping("/plans/{plan}/tenants")
    PagedModel<Customer> customers(@PathVariable String plan, Pageable page) {
        return new PagedModel<>(tenants.findByPlanName(plan, page)
                .map(tenant -> new Customer(tenant.getName(), tenant.getPlan().getPriceCents())));
    }

    @GetMapping("/plans/{plan}/workload")
    List<Workload> workload(@PathVariable String plan) {
        return jdbc.sql("""
                        select p.status, count(*) as projects, count(distinct p.tenant_id) as tenants,
                               sum(p.budget_cents) as budget_cents
                        from projects p
                        join tenants t on t.id = p.tenant_id
                        join plans on plans.id = t.plan_id
                        where plans.name = ?
                        group by p.status
                        order by projects desc""").param(plan).query(Workload.class).list();
    }

    /** The three tenants with the largest budgets, among those with a project that is above the average. */
    @GetMapping("/spenders")
    List<Spender> spenders() {
        return jdbc.sql("""
                        select t.name as company, sum(p.budget_cents) as budget_cents
                        from tenants t
                        join projects p on p.tenant_id = t.id
                        group by t.id, t.name
                        having max(p.budget_cents) > (select avg(budget_cents) from projects)
                        order by 2 desc
                        limit 3""").query(Spender.class).list();
    }
}
