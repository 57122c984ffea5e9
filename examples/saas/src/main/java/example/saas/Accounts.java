package example.saas;

import org.springframework.security.core.annotation.AuthenticationPrincipal;
import org.springframework.security.crypto.password.PasswordEncoder;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
class Accounts {

    record SignUp(String company, String plan, String email, String password) {}

    record Invitation(String email, String password) {}

    record Account(long tenantId, long userId, String company, String plan, long priceCents) {

        static Account of(User user) {
            Tenant tenant = user.getTenant();
            Plan plan = tenant.getPlan();
            return new Account(tenant.getId(), user.getId(), tenant.getName(), plan.getName(), plan.getPriceCents());
        }
    }

    private final PlanRepository plans;
    private final TenantRepository tenants;
    private final UserRepository users;
    private final ProjectRepository projects;
    private final Outbox outbox;
    private final PasswordEncoder passwords;

    Accounts(
            PlanRepository plans,
            TenantRepository tenants,
            UserRepository users,
            ProjectRepository projects,
            Outbox outbox,
            PasswordEncoder passwords) {
        this.plans = plans;
        this.tenants = tenants;
        this.users = users;
        this.projects = projects;
        this.outbox = outbox;
        this.passwords = passwords;
    }

    @PostMapping("/signup")
    @Transactional
    Account signUp(@RequestBody SignUp form) {
        Plan plan = plans.findByName(form.plan()).orElseThrow();
        Tenant tenant = tenants.save(new Tenant(form.company(), plan));
        outbox.save(new Mail(form.email(), "Welcome, " + form.company()));
        User owner = users.save(new User(tenant, form.email(), passwords.encode(form.password())));
        projects.save(new Project(owner, "Getting started", 0));
        return Account.of(owner);
    }

    @GetMapping("/account")
    @Transactional(readOnly = true)
    Account account(@AuthenticationPrincipal Login login) {
        return Account.of(users.findById(login.userId()).orElseThrow());
    }

    @PostMapping("/account/users")
    @Transactional
    Account invite(@AuthenticationPrincipal Login login, @RequestBody Invitation form) {
        outbox.save(new Mail(form.email(), login.email() + " has invited you"));
        Tenant tenant = tenants.getReferenceById(login.tenantId());
        return Account.of(users.save(new User(tenant, form.email(), passwords.encode(form.password()))));
    }

    @PutMapping("/account/email")
    @Transactional
    void changeEmail(@AuthenticationPrincipal Login login, @RequestParam String email) {
        users.findById(login.userId()).orElseThrow().setEmail(email);
        outbox.save(new Mail(login.email(), "Your address has changed"));
    }

    @PutMapping("/account/plan")
    @Transactional
    void changePlan(@AuthenticationPrincipal Login login, @RequestParam String name) {
        Plan plan = plans.findByName(name).orElseThrow();
        tenants.findById(login.tenantId()).orElseThrow().setPlan(plan);
        outbox.save(new Mail(login.email(), "Your plan is now " + name));
    }

    @DeleteMapping("/account")
    @Transactional
    void close(@AuthenticationPrincipal Login login) {
        projects.deleteOfTenant(login.tenantId());
        users.deleteByTenantId(login.tenantId());
        tenants.deleteById(login.tenantId());
        outbox.save(new Mail(login.email(), "Goodbye"));
    }
}
