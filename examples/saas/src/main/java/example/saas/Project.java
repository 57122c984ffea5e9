package example.saas;

import io.ringroute.PartitionKey;
import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import jakarta.persistence.FetchType;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.Table;
import jakarta.persistence.Version;

@Entity
@Table(name = "projects")
public class Project {

    enum Status {
        ACTIVE,
        DONE
    }

    @Id
    @GeneratedValue
    private Long id;

    @Version
    private int version;

    @ManyToOne(fetch = FetchType.LAZY, optional = false)
    @PartitionKey
    private Tenant tenant;

    @ManyToOne(fetch = FetchType.LAZY, optional = false)
    private User owner;

    @Enumerated(EnumType.STRING)
    private Status status = Status.ACTIVE;

    private String name;
    private long budgetCents;

    protected Project() {}

    Project(User owner, String name, long budgetCents) {
        this.tenant = owner.getTenant();
        this.owner = owner;
        this.name = name;
        this.budgetCents = budgetCents;
    }

    public Long getId() {
        return id;
    }

    public User getOwner() {
        return owner;
    }

    public Status getStatus() {
        return status;
    }

    public String getName() {
        return name;
    }

    public long getBudgetCents() {
        return budgetCents;
    }

    public void setStatus(Status status) {
        this.status = status;
    }
}
