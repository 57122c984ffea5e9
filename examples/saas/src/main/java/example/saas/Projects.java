package example.saas;

import java.util.List;
import org.springframework.http.HttpStatus;
import org.springframework.security.core.annotation.AuthenticationPrincipal;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

@RestController
@RequestMapping("/projects")
class Projects {

    record Draft(String name, long budgetCents) {}

    record Summary(long id, String name, String owner, Project.Status status) {

        static Summary of(Project project) {
            return new Summary(
                    project.getId(), project.getName(), project.getOwner().getEmail(), project.getStatus());
        }
    }

    private final TenantRepository tenants;
    private final UserRepository users;
    private final ProjectRepository projects;

    Projects(TenantRepository tenants, UserRepository users, ProjectRepository projects) {
        this.tenants = tenants;
        this.users = users;
        this.projects = projects;
    }

    @GetMapping
    List<Summary> list(@AuthenticationPrincipal Login login) {
        return projects.findByTenantIdOrderByName(login.tenantId()).stream()
                .map(Summary::of)
                .toList();
    }

    @PostMapping
    @Transactional
    Summary add(@AuthenticationPrincipal Login login, @RequestBody Draft draft) {
        Tenant tenant = tenants.findLockedById(login.tenantId()).orElseThrow();
        if (projects.countByTenantId(tenant.getId()) >= tenant.getPlan().getMaxProjects()) {
            throw new ResponseStatusException(HttpStatus.PAYMENT_REQUIRED, "Your plan allows no more projects.");
        }
        User owner = users.getReferenceById(login.userId());
        return Summary.of(projects.save(new Project(owner, draft.name(), draft.budgetCents())));
    }

    @PostMapping("/{id}/done")
    @Transactional
    void finish(@AuthenticationPrincipal Login login, @PathVariable long id) {
        projects.findByIdAndTenantId(id, login.tenantId()).orElseThrow().setStatus(Project.Status.DONE);
    }
}
