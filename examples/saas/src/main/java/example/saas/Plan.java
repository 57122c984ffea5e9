package example.saas;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.Table;

@Entity
@Table(name = "plans")
public class Plan {

    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    private Long id;

    private String name;
    private long priceCents;
    private int maxProjects;

    protected Plan() {}

    Plan(String name, long priceCents, int maxProjects) {
        this.name = name;
        this.priceCents = priceCents;
        this.maxProjects = maxProjects;
    }

    public Long getId() {
        return id;
    }

    public String getName() {
        return name;
    }

    public long getPriceCents() {
        return priceCents;
    }

    public int getMaxProjects() {
        return maxProjects;
    }

    public void setPriceCents(long priceCents) {
        this.priceCents = priceCents;
    }
}
