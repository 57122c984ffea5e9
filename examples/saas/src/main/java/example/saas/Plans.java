package example.saas;

import java.util.List;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.data.domain.Sort;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
class Plans {

    record Offer(String name, long priceCents, int maxProjects) {}

    private final PlanRepository plans;

    Plans(PlanRepository plans) {
        this.plans = plans;
    }

    @GetMapping("/plans")
    @Cacheable("plans")
    List<Offer> list() {
        return plans.findAll(Sort.by("priceCents", "name")).stream()
                .map(plan -> new Offer(plan.getName(), plan.getPriceCents(), plan.getMaxProjects()))
                .toList();
    }

    @PostMapping("/admin/plans")
    @CacheEvict(cacheNames = "plans", allEntries = true)
    void add(@RequestBody Offer offer) {
        plans.save(new Plan(offer.name(), offer.priceCents(), offer.maxProjects()));
    }

    @PutMapping("/admin/plans/{name}")
    @CacheEvict(cacheNames = "plans", allEntries = true)
    void reprice(@PathVariable String name, @RequestParam long priceCents) {
        Plan plan = plans.findByName(name).orElseThrow();
        plan.setPriceCents(priceCents);
        plans.save(plan);
    }

    @DeleteMapping("/admin/plans/{name}")
    @CacheEvict(cacheNames = "plans", allEntries = true)
    void withdraw(@PathVariable String name) {
        plans.delete(plans.findByName(name).orElseThrow());
    }
}
