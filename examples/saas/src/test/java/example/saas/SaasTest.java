package example.saas;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.springframework.security.test.web.servlet.request.SecurityMockMvcRequestPostProcessors.httpBasic;

import example.saas.Accounts.Account;
import example.saas.Accounts.Invitation;
import example.saas.Accounts.SignUp;
import example.saas.Dashboard.Customer;
import example.saas.Dashboard.Spender;
import example.saas.Dashboard.Workload;
import example.saas.Plans.Offer;
import example.saas.Projects.Draft;
import example.saas.Projects.Summary;
import example.saas.TenantRepository.Revenue;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.webmvc.test.autoconfigure.AutoConfigureMockMvc;
import org.springframework.http.HttpMethod;
import org.springframework.http.MediaType;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.test.context.bean.override.convention.TestBean;
import org.springframework.test.web.servlet.assertj.MockMvcTester;
import org.springframework.test.web.servlet.assertj.MvcTestResult;
import org.springframework.transaction.annotation.Transactional;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Each test has a plan and addresses of its own, so the database need not be empty. */
@SpringBootTest
@AutoConfigureMockMvc
class SaasTest {

    private static final String OPERATOR = "operator";
    private static final int COMPANIES = 12;

    private final String plan = UUID.randomUUID().toString();

    @Autowired
    MockMvcTester mvc;

    @Autowired
    JsonMapper json;

    @Autowired
    JdbcClient jdbc;

    @Autowired
    MailRelay relay;

    @Autowired
    PlanRepository plans;

    @Autowired
    TenantRepository tenants;

    @Autowired
    UserRepository users;

    @TestBean
    Mailer mailer;

    static Mailer mailer() {
        return new FakeMailer();
    }

    static class FakeMailer extends Mailer {
        final List<String> sent = new ArrayList<>();
        boolean down;

        @Override
        void send(String recipient, String subject) {
            if (down) {
                throw new IllegalStateException("The mail server is down.");
            }
            sent.add(recipient + ": " + subject);
        }
    }

    @BeforeEach
    void offerAPlan() {
        assertThat(call(OPERATOR, "POST /admin/plans", new Offer(plan, 1000, 3)))
                .hasStatusOk();
    }

    @Test
    void everyoneLogsInToTheAccountThatTheySignedUpFor() {
        List<Account> accounts = signUpAll();

        assertThat(accounts).extracting(Account::tenantId).doesNotHaveDuplicates();
        assertThat(accounts).extracting(Account::userId).doesNotHaveDuplicates();
        assertThat(forEach(i -> read(call(email(i), "GET /account"), Account.class)))
                .isEqualTo(accounts);
        assertThat(forEach(i -> projectsOf(i).get(0).id())).doesNotHaveDuplicates();
        assertThat(call(email(COMPANIES), "GET /account")).hasStatus(401);
        assertThat(mvc.get().uri("/account").with(httpBasic(email(0), "wrong"))).hasStatus(401);
        assertThat(call(email(0), "GET /admin/revenue")).hasStatus(403);
    }

    @Test
    void aSignUpWithATakenAddressLeavesNothingBehind() {
        assertThat(signUp(0, email(0))).hasStatusOk();

        assertThat(forEach(i -> signUp(i, email(0)).getResponse().getStatus())).containsOnly(409);

        assertThat(revenue()).contains(new Revenue(plan, 1, 1000));
        assertThat(subjectsFor(email(0))).containsExactly("Welcome, " + company(0));
    }

    @Test
    void oneOfManySimultaneousSignUpsGetsTheAddress() {
        List<Integer> statuses = statusesAtOnce(i -> signUp(i, email(0)));

        assertThat(statuses).containsOnly(200, 409).containsOnlyOnce(200);
        assertThat(subjectsFor(email(0))).containsExactly("Welcome, " + company(statuses.indexOf(200)));
    }

    @Test
    void aChangedAddressIsTakenAndTheOldOneIsFree() {
        List<Account> accounts = signUpAll();

        assertThat(call(email(0), "PUT /account/email?email=" + email(99))).hasStatusOk();

        assertThat(read(call(email(99), "GET /account"), Account.class)).isEqualTo(accounts.get(0));
        assertThat(call(email(0), "GET /account")).hasStatus(401);
        for (int i = 1; i < COMPANIES; i++) {
            assertThat(call(email(i), "PUT /account/email?email=" + email(99))).hasStatus(409);
            assertThat(call(email(i), "PUT /account/email?email=" + email(i - 1)))
                    .hasStatusOk();
        }
    }

    @Test
    void aColleagueSeesTheCompanysProjectsAndAStrangerDoesNot() {
        signUpAll();
        for (int i = 1; i < COMPANIES; i++) {
            assertThat(call(email(i), "POST /account/users", new Invitation(email(100 + i), "secret")))
                    .hasStatusOk();
            assertThat(call(email(i), "POST /account/users", new Invitation(email(0), "secret")))
                    .hasStatus(409);
            long id = addProject(100 + i, "Launch", 0).id();

            assertThat(call(email(0), "POST /projects/" + id + "/done")).hasStatus(404);
            assertThat(call(email(i), "POST /projects", new Draft("Launch", 0))).hasStatus(409);
            assertThat(call(email(i), "POST /projects/" + id + "/done")).hasStatusOk();
            assertThat(projectsOf(i))
                    .hasSize(2)
                    .endsWith(new Summary(id, "Launch", email(100 + i), Project.Status.DONE));
        }
    }

    @Test
    void thePlanLimitsProjectsUntilItIsChanged() {
        signUp(0, email(0));

        assertThat(statusesAtOnce(i -> call(email(0), "POST /projects", new Draft("Project " + i, 0))))
                .containsOnly(200, 402);
        assertThat(projectsOf(0)).hasSize(3);

        assertThat(call(email(0), "PUT /account/plan?name=team")).hasStatusOk();
        addProject(0, "One more", 0);
        assertThat(subjectsFor(email(0))).endsWith("Your plan is now team");
    }

    @Test
    void aNewPriceReachesEveryAccountAndThePriceList() {
        signUpAll();
        assertThat(offers()).contains(new Offer(plan, 1000, 3), new Offer("free", 0, 2));

        jdbc.sql("update plans set max_projects = 4 where name = ?").param(plan).update();
        assertThat(offers()).as("from the cache").contains(new Offer(plan, 1000, 3));
        assertThat(call(OPERATOR, "PUT /admin/plans/" + plan + "?priceCents=1500"))
                .hasStatusOk();

        assertThat(offers()).contains(new Offer(plan, 1500, 4));
        assertThat(forEach(
                        i -> read(call(email(i), "GET /account"), Account.class).priceCents()))
                .containsOnly(1500L);
    }

    @Test
    void aPlanCanBeWithdrawnOnceItsLastAccountIsClosed() {
        signUpAll();
        for (int i = 0; i < COMPANIES; i++) {
            assertThat(call(OPERATOR, "DELETE /admin/plans/" + plan)).hasStatus(409);
            assertThat(call(email(i), "DELETE /account")).hasStatusOk();
        }

        assertThat(call(OPERATOR, "DELETE /admin/plans/" + plan)).hasStatusOk();

        assertThat(signUp(0, email(0))).hasStatus(404);
        assertThat(forEach(i -> call(null, "POST /signup", new SignUp("Back again", "free", email(i), "secret"))
                        .getResponse()
                        .getStatus()))
                .containsOnly(200);
    }

    @Test
    void mailStaysInTheOutboxUntilItIsSent() {
        while (jdbc.sql("select count(*) from outbox").query(Long.class).single() > 0) {
            relay.relay();
        }
        signUpAll();
        FakeMailer server = (FakeMailer) mailer;
        server.sent.clear();

        server.down = true;
        assertThatThrownBy(relay::relay).isInstanceOf(IllegalStateException.class);
        server.down = false;
        relay.relay();
        relay.relay();

        assertThat(server.sent).isEqualTo(forEach(i -> email(i) + ": Welcome, " + company(i)));
    }

    @Test
    void theDashboardAddsUpAllTenants() {
        signUpAll();
        long base = jdbc.sql("select max(budget_cents) from projects")
                        .query(Long.class)
                        .single()
                + 100;
        for (int i = 0; i < COMPANIES; i++) {
            long id = addProject(i, "Launch", base + i).id();
            if (i < 4) {
                assertThat(call(email(i), "POST /projects/" + id + "/done")).hasStatusOk();
            }
        }

        assertThat(revenue())
                .contains(new Revenue(plan, 12, 12_000))
                .isSortedAccordingTo((a, b) -> Long.compare(b.cents(), a.cents()));
        assertThat(read(call(OPERATOR, "GET /admin/plans/" + plan + "/workload"), Workload[].class))
                .containsExactly(
                        new Workload("ACTIVE", 20, 12, 8 * base + 60), new Workload("DONE", 4, 4, 4 * base + 6));
        assertThat(read(call(OPERATOR, "GET /admin/spenders"), Spender[].class))
                .containsExactly(
                        new Spender(company(11), base + 11),
                        new Spender(company(10), base + 10),
                        new Spender(company(9), base + 9));
        JsonNode page = read(
                call(OPERATOR, "GET /admin/plans/" + plan + "/tenants?sort=name,desc&size=2&page=1"), JsonNode.class);
        assertThat(json.treeToValue(page.get("content"), Customer[].class))
                .containsExactly(new Customer(company(9), 1000), new Customer(company(8), 1000));
        assertThat(page.at("/page/totalElements").asInt()).isEqualTo(COMPANIES);
    }

    @Test
    @Transactional
    void aTransactionSeesItsOwnRows() {
        long before = users.count();
        Tenant tenant =
                tenants.save(new Tenant(company(0), plans.findByName(plan).orElseThrow()));
        User user = users.save(new User(tenant, email(0), "none"));

        assertThat(users.findByEmail(email(0))).containsSame(user);
        assertThat(users.count()).isEqualTo(before + 1);
        assertThat(tenants.revenueByPlan()).contains(new Revenue(plan, 1, 1000));
    }

    private String email(int number) {
        return "user" + number + "@" + plan + ".example";
    }

    private static String company(int number) {
        return "Company %02d".formatted(number);
    }

    private MvcTestResult signUp(int company, String email) {
        return call(null, "POST /signup", new SignUp(company(company), plan, email, "secret"));
    }

    private List<Account> signUpAll() {
        return forEach(i -> read(signUp(i, email(i)), Account.class));
    }

    private Summary addProject(int user, String name, long budgetCents) {
        return read(call(email(user), "POST /projects", new Draft(name, budgetCents)), Summary.class);
    }

    private List<Summary> projectsOf(int user) {
        return List.of(read(call(email(user), "GET /projects"), Summary[].class));
    }

    private List<Offer> offers() {
        return List.of(read(call(null, "GET /plans"), Offer[].class));
    }

    private List<Revenue> revenue() {
        return List.of(read(call(OPERATOR, "GET /admin/revenue"), Revenue[].class));
    }

    private List<String> subjectsFor(String recipient) {
        return jdbc.sql("select subject from outbox where recipient = ? order by id")
                .param(recipient)
                .query(String.class)
                .list();
    }

    private static <T> List<T> forEach(IntFunction<T> company) {
        return IntStream.range(0, COMPANIES).mapToObj(company).toList();
    }

    private static List<Integer> statusesAtOnce(IntFunction<MvcTestResult> request) {
        return forEach(i -> CompletableFuture.supplyAsync(() -> request.apply(i), task -> new Thread(task).start()))
                .stream()
                .map(result -> result.join().getResponse().getStatus())
                .toList();
    }

    private MvcTestResult call(String user, String request) {
        return call(user, request, null);
    }

    /** Sends a request such as {@code GET /account}, with no login if the user is null. */
    private MvcTestResult call(String user, String request, Object body) {
        String[] words = request.split(" ");
        var builder = mvc.method(HttpMethod.valueOf(words[0])).uri(words[1]);
        if (user != null) {
            builder.with(httpBasic(user, "secret"));
        }
        if (body != null) {
            builder.contentType(MediaType.APPLICATION_JSON).content(json.writeValueAsString(body));
        }
        MvcTestResult result = builder.exchange();
        if (result.getUnresolvedException() != null) {
            throw new AssertionError(request + " failed", result.getUnresolvedException());
        }
        return result;
    }

    private <T> T read(MvcTestResult result, Class<T> type) {
        assertThat(result).hasStatusOk();
        return json.readValue(result.getResponse().getContentAsByteArray(), type);
    }
}
